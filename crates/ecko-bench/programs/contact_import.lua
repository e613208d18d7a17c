local rounds = 100

local match, find, concat = string.match, string.find, table.concat
local month_lengths = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 }
local names = { "Ada Lovelace", " Grace Hopper ", "Alan Turing", "Edsger Dijkstra", "Barbara Liskov" }
local FREE, ENTERPRISE = { kind = "free" }, { kind = "enterprise" }
local seed = 71

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function invalid(reason)
  error({ kind = "invalid", reason = reason })
end

local function whole_number(text)
  return tonumber(text, 10) or invalid("is not a number")
end

local function within(n, low, high)
  if n < low or n > high then invalid("is not from " .. low .. " to " .. high) end
  return n
end

local function parse_name(text)
  if text == "" then invalid("is blank") end
  return text
end

local function parse_email(text)
  local user, domain = match(text, "^([^@]*)@([^@]*)$")
  if not user then invalid("needs one @") end
  if user == "" or not find(domain, ".", 1, true) then invalid("has no user or no domain") end
  return text:lower()
end

local function parse_date(text)
  local year, month, day = match(text, "^([^-]*)-([^-]*)-([^-]*)$")
  if not year then invalid("is not year-month-day") end
  year, month, day = whole_number(year), whole_number(month), whole_number(day)
  local days = month_lengths[within(month, 1, 12)] + (month == 2 and year % 4 == 0 and 1 or 0)
  return { year = within(year, 2001, 2030), month = month, day = within(day, 1, days) }
end

local function parse_plan(text)
  if text == "free" then return FREE end
  if text == "enterprise" then return ENTERPRISE end
  local seats = match(text, "^team:([^:]*)$") or invalid("is unknown")
  return { kind = "team", seats = within(whole_number(seats), 2, 50) }
end

local function parse_cents(text)
  local whole, fraction = match(text, "^([^.]*)%.(.*)$")
  if not whole then return whole_number(text) * 100 end
  if #fraction ~= 2 then invalid("needs two decimals") end
  return whole_number(whole) * 100 + whole_number(fraction)
end

local function field(label, text, parse)
  local ok, result = pcall(parse, match(text, "^%s*(.*%S)") or "")
  if ok then return result end
  if result.kind == "invalid" then error({ kind = "field", message = label .. " " .. result.reason }) end
  error(result)
end

local function parse_row(row)
  local cells = {}
  for cell in (row .. ","):gmatch("([^,]*),") do cells[#cells + 1] = cell end
  if #cells ~= 5 then error({ kind = "row", message = "has " .. #cells .. " cells" }) end
  return {
    name = field("name", cells[1], parse_name),
    email = field("email", cells[2], parse_email),
    joined = field("date", cells[3], parse_date),
    plan = field("plan", cells[4], parse_plan),
    balance = field("balance", cells[5], parse_cents),
  }
end

local function mostly(good, bad)
  return random(12) == 0 and bad[random(#bad) + 1] or good
end

local function write_row()
  return concat({
    mostly(names[random(#names) + 1], { "  ", "Hopper, Grace" }),
    mostly("User" .. random(2000) .. "@Example.org", { "nobody", "@example.org", "a@b@c", "root@localhost" }),
    mostly(
      2000 + random(30) .. "-" .. 1 + random(12) .. "-" .. 1 + random(31),
      { "1/2/2020", "2020-May-04", "2020-13-01" }
    ),
    mostly(random(2) == 0 and "free" or "team:" .. 2 + random(50), { "enterprise", "gold", "team:many" }),
    mostly(random(900) .. "." .. 10 + random(90), { "12", "3.5", "n/a" }),
  }, ",")
end

local function monthly_fee(plan)
  if plan.kind == "team" then return plan.seats * 800 end
  return plan == FREE and 0 or 99000
end

local function import(contacts, row)
  local contact = parse_row(row)
  if contacts[contact.email] then error({ kind = "row", message = "is a duplicate" }) end
  contacts[contact.email] = contact
end

local problems, rows_read, imported, owed = {}, 0, 0, 0
for _ = 1, rounds do
  local contacts, rows = {}, {}
  for i = 1, 200 do rows[i] = write_row() end
  for _, row in ipairs(rows) do
    local ok, e = pcall(import, contacts, row)
    if not ok then
      local problem = e.kind .. " " .. e.message
      problems[problem] = (problems[problem] or 0) + 1
    end
    rows_read = rows_read + 1
  end
  for _, contact in pairs(contacts) do
    imported = imported + 1
    if contact.joined.year < 2025 then owed = owed + contact.balance + monthly_fee(contact.plan) end
  end
end
print(("%d of %d rows, owing %d"):format(imported, rows_read, owed))
local sorted = {}
for problem in pairs(problems) do sorted[#sorted + 1] = problem end
table.sort(sorted)
for _, problem in ipairs(sorted) do print(problem .. " " .. problems[problem]) end
