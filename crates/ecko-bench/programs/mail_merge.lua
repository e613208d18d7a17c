local rounds = 10000

local floor, format, concat = math.floor, string.format, table.concat
local source = [[
To: {{name | title}} <{{email | lower}}>
{{address.street}}, {{address.city | upper}}
Dear {{nickname | default:customer | title}},
{{#orders}}Order {{number}}, for {{address.city}}:
{{#items}}  {{product | pad:12}}{{quantity}} at {{price | money}}{{#gift}} (gift){{/gift}}
{{/items}}{{/orders}}{{^orders}}We have missed you, {{name | title}}.
{{/orders}}{{#member}}As a {{level}} member you have {{points}} points.
{{/member}}You owe {{owed | money}}. Topics: {{topics | list | default:none}}.]]
local first_names = { "ada", "BRUNO", "Chen", "dara", "emil", "Farah", "gus" }
local last_names = { "okafor", "Lind", "MORENO", "patel", "quinn" }
local cities = { "Leeds", "Porto", "Ghent", "Turin", "Bergen" }
local products = { "kettle", "lamp", "notebook", "umbrella", "teapot", "rug" }
local seed = 157

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function pick(items) return items[random(#items) + 1] end

local function parse_path(text)
  local path = {}
  for name in text:gmatch("[^.%s]+") do path[#path + 1] = name end
  return path
end

local function parse_field(tag)
  local steps = {}
  for name, argument in tag:gmatch("|%s*(%w+):?(%w*)") do
    steps[#steps + 1] = { name = name, argument = argument }
  end
  return { kind = "field", path = parse_path(tag:match("^[^|]*")), filters = steps }
end

local function parse(text)
  local position = 1
  local function nodes_until(closing)
    local nodes = {}
    while true do
      local from, to, tag = text:find("{{(.-)}}", position)
      local before = text:sub(position, from and from - 1)
      if before ~= "" then nodes[#nodes + 1] = { kind = "text", text = before } end
      if not from then break end
      position = to + 1
      if tag == closing then return nodes end
      local mark, name = tag:sub(1, 1), tag:sub(2)
      if mark == "#" or mark == "^" then
        local body = nodes_until("/" .. name)
        nodes[#nodes + 1] = { kind = "section", path = parse_path(name), inverted = mark == "^", body = body }
      else
        nodes[#nodes + 1] = parse_field(tag)
      end
    end
    if closing then error({ kind = "template", message = closing .. " is missing" }) end
    return nodes
  end
  return nodes_until(nil)
end

local function look_up(path, scopes)
  for depth = #scopes, 1, -1 do
    local value = scopes[depth][path[1]]
    if value ~= nil then
      for i = 2, #path do value = value and value[path[i]] end
      return value
    end
  end
  return nil
end

local function capitalize(initial, rest) return initial:upper() .. rest:lower() end

local filters = {
  upper = string.upper,
  lower = string.lower,
  title = function(value) return (value:gsub("(%S)(%S*)", capitalize)) end,
  pad = function(value, width) return value .. (" "):rep(tonumber(width) - #value) end,
  money = function(value) return format("$%d.%02d", floor(value / 100), value % 100) end,
  list = function(value) return concat(value, ", ") end,
  default = function(value, fallback) return (value == nil or value == "") and fallback or value end,
}

local function apply(value, step)
  local filter = filters[step.name]
  if not filter then error({ kind = "template", message = "no filter " .. step.name }) end
  return filter(value, step.argument)
end

local render

local function render_section(value, inverted, body, scopes, output)
  local empty = not value or type(value) == "table" and next(value) == nil
  if empty ~= inverted then return end
  if inverted or value == true then return render(body, scopes, output) end
  local depth = #scopes + 1
  for _, item in ipairs(value[1] and value or { value }) do
    scopes[depth] = item
    render(body, scopes, output)
  end
  scopes[depth] = nil
end

function render(nodes, scopes, output)
  for _, node in ipairs(nodes) do
    if node.kind == "text" then
      output[#output + 1] = node.text
    elseif node.kind == "field" then
      local value = look_up(node.path, scopes)
      for _, step in ipairs(node.filters) do value = apply(value, step) end
      output[#output + 1] = value == nil and "" or tostring(value)
    else
      render_section(look_up(node.path, scopes), node.inverted, node.body, scopes, output)
    end
  end
end

local function new_item()
  return { product = pick(products), quantity = 1 + random(4), price = 199 + random(6000), gift = random(6) == 0 }
end

local function new_order()
  local order = { number = 10000 + random(90000), items = {} }
  for i = 1, 1 + random(3) do order.items[i] = new_item() end
  return order
end

local function new_contact(number)
  local given, family = pick(first_names), pick(last_names)
  local contact = {
    name = given .. " " .. family,
    email = given .. "." .. family .. number .. "@Example.org",
    address = { street = 1 + random(200) .. " Mill Lane", city = pick(cities) },
    orders = {},
    topics = {},
  }
  for i = 1, random(4) do contact.orders[i] = new_order() end
  for i = 1, random(4) do contact.topics[i] = products[i] end
  contact.owed = random(50000)
  if random(3) > 0 then contact.nickname = given end
  if random(4) == 0 then contact.member = { level = pick({ "gold", "silver" }), points = random(900) } end
  return contact
end

local letter = parse(source)
local characters, gifts, checksum, latest = 0, 0, 0, ""
for number = 0, rounds - 1 do
  local output = {}
  render(letter, { new_contact(number) }, output)
  latest = concat(output)
  characters = characters + #latest
  for _ in latest:gmatch("%(gift%)") do gifts = gifts + 1 end
  checksum = (checksum * 31 + latest:byte(number % #latest + 1)) % 1000003
end
print(format("%d letters of %d characters with %d gifts, checksum %d", rounds, characters, gifts, checksum))
print(latest)
