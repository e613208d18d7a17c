local format, gsub, upper, concat = string.format, string.gsub, string.upper, table.concat
local floor = math.floor
local names = { "salt & pepper", "oil", "flour <00>", "basil", "tomato paste", "yeast" }
local entities = { ["&"] = "&amp;", ["<"] = "&lt;" }

local function escape(text)
  return (gsub(text, "[&<]", entities))
end

local function render_row(id, name, cents)
  local shade = id % 2 == 0 and "even" or "odd"
  local price = format("%d.%02d", floor(cents / 100), cents % 100)
  return format("<tr class=%s><td>%d</td><td>%s</td><td>%s</td></tr>", shade, id, escape(upper(name)), price)
end

local size, page = 0, ""
for number = 0, 399 do
  local rows = {}
  for id = 0, 999 do
    rows[id + 1] = render_row(id, names[(id + number) % 6 + 1], id * 37 + number)
  end
  page = "<table>" .. concat(rows, "\n") .. "</table>"
  size = size + #page
end
print(size)
print(page:sub(-60))
