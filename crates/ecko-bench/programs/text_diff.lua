local rounds = 380

local min, max, move, concat = math.min, math.max, table.move, table.concat
local context, seed = 2, 97
local settings = { "connection_timeout", "maximum_retries", "buffer_size", "worker_threads", "log_level" }
local signs = { keep = " ", delete = "-", insert = "+" }

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function new_line()
  return random(8) == 0 and "" or "service." .. settings[random(#settings) + 1] .. " = " .. random(500)
end

local function revise(old)
  local revised = {}
  for _, line in ipairs(old) do
    local choice = random(30)
    if choice ~= 0 and choice ~= 2 then revised[#revised + 1] = line end
    if choice == 1 or choice == 2 then revised[#revised + 1] = new_line() end
  end
  return revised
end

-- Whether the best path to the `i`th diagonal in `depth` edits ends with an insertion.
local function inserts(reach, depth, i)
  return i == 0 or i ~= depth and reach[i] < reach[i + 1]
end

local function explore(old, new)
  local trace, old_size, new_size = { { 0 } }, #old, #new
  while true do
    local depth, before, reach = #trace - 1, trace[#trace], {}
    for i = 0, depth do
      local k = 2 * i - depth
      local x = inserts(before, depth, i) and before[i + 1] or before[i] + 1
      while x < old_size and x - k < new_size and old[x + 1] == new[x - k + 1] do x = x + 1 end
      if x >= old_size and x - k >= new_size then return trace end
      reach[i + 1] = x
    end
    trace[#trace + 1] = reach
  end
end

local function diff(old, new)
  local trace, backwards, x, y = explore(old, new), {}, #old, #new
  for depth = #trace - 1, 0, -1 do
    local before, i = trace[depth + 1], math.floor((x - y + depth) / 2)
    local inserted = inserts(before, depth, i)
    local start = inserted and before[i + 1] or before[i] + 1
    while x > start do
      backwards[#backwards + 1] = { kind = "keep", line = old[x] }
      x, y = x - 1, y - 1
    end
    if depth == 0 then break end
    if inserted then
      backwards[#backwards + 1] = { kind = "insert", line = new[y] }
      y = y - 1
    else
      backwards[#backwards + 1] = { kind = "delete", line = old[x] }
      x = x - 1
    end
  end
  local edits, count = {}, #backwards
  for i = 1, count do edits[i] = backwards[count + 1 - i] end
  return edits
end

local function has_change(edits, from, to)
  for i = max(from, 1), min(to, #edits) do
    if edits[i].kind ~= "keep" then return true end
  end
  return false
end

local function hunks(edits)
  local found, open, old_at, new_at = {}, nil, 0, 0
  for i, edit in ipairs(edits) do
    if has_change(edits, i - context, i + context) then
      if not open then
        open = {}
        found[#found + 1] = { old_start = old_at, new_start = new_at, edits = open }
      end
      open[#open + 1] = edit
    else
      open = nil
    end
    if edit.kind ~= "insert" then old_at = old_at + 1 end
    if edit.kind ~= "delete" then new_at = new_at + 1 end
  end
  return found
end

local function render(hunk)
  local rows = {}
  for i, edit in ipairs(hunk.edits) do rows[i] = signs[edit.kind] .. edit.line end
  return "@@ -" .. hunk.old_start + 1 .. " +" .. hunk.new_start + 1 .. " @@\n" .. concat(rows, "\n")
end

local function apply(old, patch)
  local new, at = {}, 0
  for _, hunk in ipairs(patch) do
    move(old, at + 1, hunk.old_start, #new + 1, new)
    at = hunk.old_start
    for _, edit in ipairs(hunk.edits) do
      if edit.kind == "keep" then assert(old[at + 1] == edit.line, "the patch does not fit") end
      if edit.kind ~= "delete" then new[#new + 1] = edit.line end
      if edit.kind ~= "insert" then at = at + 1 end
    end
  end
  return move(old, at + 1, #old, #new + 1, new)
end

local function same(a, b)
  for i = 1, #a do
    if a[i] ~= b[i] then return false end
  end
  return #a == #b
end

local size, patch = 0, nil
for _ = 1, rounds do
  local old, texts = {}, {}
  for i = 1, 300 do old[i] = new_line() end
  local new = revise(old)
  patch = hunks(diff(old, new))
  assert(same(apply(old, patch), new), "the patch gives another file")
  for i, hunk in ipairs(patch) do texts[i] = render(hunk) end
  size = size + #concat(texts, "\n")
end
print(size)
print(render(patch[1]))
