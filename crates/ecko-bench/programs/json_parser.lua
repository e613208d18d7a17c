local rounds = 370

local byte, sub, find, format, concat = string.byte, string.sub, string.find, string.format, table.concat
local escapes = { n = "\n", t = "\t", ['"'] = '"', ["\\"] = "\\", ["/"] = "/" }
local quoted = { ["\\"] = "\\\\", ['"'] = '\\"', ["\n"] = "\\n" }
local null = { kind = "null" }

local function fail(message, at)
  error({ kind = "syntax", message = message, at = at - 1 })
end

-- The position of the next character that is not a space, and its code.
local function skip_space(text, at)
  local c = byte(text, at)
  while c == 32 or c == 10 or c == 9 do
    at = at + 1
    c = byte(text, at)
  end
  if not c then fail("unexpected end", at) end
  return at, c
end

local function parse_text(text, start)
  local value, from = "", start + 1
  while true do
    local at = find(text, '["\\]', from)
    if not at then fail("unclosed string", start) end
    if byte(text, at) == 34 then return value .. sub(text, from, at - 1), at + 1 end
    local plain = escapes[sub(text, at + 1, at + 1)] or fail("bad escape", at)
    value = value .. sub(text, from, at - 1) .. plain
    from = at + 2
  end
end

local function parse_number(text, start)
  local _, stop = find(text, "^-?%d+", start)
  if not stop then fail("expected a value", start) end
  return { kind = "number", value = tonumber(sub(text, start, stop)) }, stop + 1
end

local function parse_word(text, at, word, value)
  if sub(text, at, at + #word - 1) ~= word then fail("expected " .. word, at) end
  return value, at + #word
end

local parse_value

local function parse_array(text, start)
  local items = {}
  local at, c = skip_space(text, start + 1)
  while c ~= 93 do
    items[#items + 1], at = parse_value(text, at)
    at, c = skip_space(text, at)
    if c == 44 then
      at = at + 1
    elseif c ~= 93 then
      fail("expected a comma", at)
    end
  end
  return { kind = "array", items = items }, at + 1
end

local function parse_object(text, start)
  local members = {}
  local at, c = skip_space(text, start + 1)
  if c == 125 then return { kind = "object", members = members }, at + 1 end
  while true do
    if c ~= 34 then fail("expected a key", at) end
    local key, value
    key, at = parse_text(text, at)
    at, c = skip_space(text, at)
    if c ~= 58 then fail("expected a colon", at) end
    value, at = parse_value(text, at + 1)
    members[#members + 1] = { key = key, value = value }
    at, c = skip_space(text, at)
    if c == 125 then return { kind = "object", members = members }, at + 1 end
    if c ~= 44 then fail("expected a comma", at) end
    at, c = skip_space(text, at + 1)
  end
end

function parse_value(text, start)
  local at, c = skip_space(text, start)
  if c == 123 then
    return parse_object(text, at)
  elseif c == 91 then
    return parse_array(text, at)
  elseif c == 34 then
    local value, after = parse_text(text, at)
    return { kind = "text", value = value }, after
  elseif c == 116 then
    return parse_word(text, at, "true", { kind = "flag", value = true })
  elseif c == 102 then
    return parse_word(text, at, "false", { kind = "flag", value = false })
  elseif c == 110 then
    return parse_word(text, at, "null", null)
  end
  return parse_number(text, at)
end

local function quote(text)
  return '"' .. text:gsub('[\\"\n]', quoted) .. '"'
end

local function pretty(json, indent)
  local kind = json.kind
  if kind == "null" then
    return "null"
  elseif kind == "flag" or kind == "number" then
    return tostring(json.value)
  elseif kind == "text" then
    return quote(json.value)
  end
  local rows = {}
  if kind == "array" then
    for i, item in ipairs(json.items) do rows[i] = pretty(item, indent) end
    return "[" .. concat(rows, ", ") .. "]"
  end
  local inner = indent .. "  "
  for i, member in ipairs(json.members) do
    rows[i] = inner .. quote(member.key) .. ": " .. pretty(member.value, inner)
  end
  return "{\n" .. concat(rows, ",\n") .. "\n" .. indent .. "}"
end

local function total(json)
  local kind, sum = json.kind, 0
  if kind == "number" then
    return json.value
  elseif kind == "array" then
    for _, item in ipairs(json.items) do sum = sum + total(item) end
  elseif kind == "object" then
    for _, member in ipairs(json.members) do sum = sum + total(member.value) end
  end
  return sum
end

local function customer(id)
  return format(
    [[
{"id": %d, "display_name": "Customer number %d", "active": %s, "manager": null,
 "note": "said \"call back\"\nin %d days", "scores": [%d, %d, %d],
 "shipping_address": {"street": "%d Harbour Road", "postcode": %d, "tags": []}}]],
    id, id, tostring(id % 3 == 0), id % 9, id % 7, -id % 11 - 5, id * 13, id, id * 37 % 9000
  )
end

local numbers, printed, failures = 0, 0, {}
for round = 0, rounds - 1 do
  local customers = {}
  for i = 0, 11 do customers[i + 1] = customer(round * 12 + i) end
  local reply = '{"page": ' .. round .. ', "customers": [' .. concat(customers, ",\n") .. "]}"
  for _, text in ipairs({ reply, sub(reply, 1, round * 53 % #reply) }) do
    local ok, result = pcall(parse_value, text, 1)
    if ok then
      numbers = numbers + total(result)
      printed = printed + #pretty(result, "")
    else
      failures[result.message] = (failures[result.message] or 0) + 1
      numbers = numbers + result.at
    end
  end
end
print(numbers .. " " .. printed)
local messages = {}
for message in pairs(failures) do messages[#messages + 1] = message end
table.sort(messages)
for _, message in ipairs(messages) do print(message .. ": " .. failures[message]) end
