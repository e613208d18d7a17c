local methods = { "GET", "GET", "GET", "POST", "DELETE" }
local statuses = { 200, 200, 200, 304, 404, 500, 200 }
local format, match, sub, tonumber = string.format, string.match, string.sub, tonumber

local seed, entries = 11, {}
for i = 1, 10000 do
  seed = seed * 48271 % 2147483647
  local path = seed % 3 == 0 and format("/static/%d.css", seed % 40) or format("/api/items/%d", seed % 200)
  entries[i] = format("%s %s %d %d", methods[seed % 5 + 1], path, statuses[seed % 7 + 1], seed % 9000)
end
local log = table.concat(entries, "\n")

local routes = {}
for _ = 1, 50 do
  for line in log:gmatch("[^\n]+") do
    local method, path, status, size = match(line, "^(%S+) (%S+) (%S+) (%S+)$")
    if sub(path, 1, 5) == "/api/" then
      local route = method .. " " .. path
      local totals = routes[route]
      if not totals then
        totals = { hits = 0, errors = 0, sent = 0 }
        routes[route] = totals
      end
      totals.hits = totals.hits + 1
      totals.sent = totals.sent + tonumber(size)
      if tonumber(status) >= 400 then totals.errors = totals.errors + 1 end
    end
  end
end
local count, errors, mean_sizes = 0, 0, 0
for _, totals in pairs(routes) do
  count = count + 1
  errors = errors + totals.errors
  mean_sizes = mean_sizes + math.floor(totals.sent / totals.hits)
end
print(count .. " " .. errors .. " " .. mean_sizes)
