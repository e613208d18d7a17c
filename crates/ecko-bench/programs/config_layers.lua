local rounds = 3000

local format, concat = string.format, table.concat
local defaults = [[
; Shared by every service.
[app]
home = /srv/$(app.name)
workers = 4
[server]
host = $(app.name).$(app.stage).internal
port = 8080
url = https://$(server.host):$(server.port)/
[database]
pool = $(app.workers)
url = postgres://db.$(app.stage).internal/$(app.name)
[log]
level = info
file = $(app.home)/log/$(log.level).log]]
local stages = {
  "[app]\nstage = test\nworkers = 1\n\n[log]\nlevel = debug",
  "[app]\nstage = preview\n\n[server]\nport = 8443\n; One pool for all.\n[database]\npool = 2",
  "[app]\nstage = live\nworkers = 16\n\n[server]\nhost = $(app.name).example.org\nport = 443",
}
local slips = {
  "[server]\nport 80",
  "[log\nlevel = warn",
  "[log]\nlevel = loud",
  "[database]\npool = many",
  "[database]\nurl = $(database.address)",
  "[server]\nhost = $(server.url)",
  "[app]\nhome = srv/$(app.name)",
  "[app]\nhome = /srv/$(app.name",
}
local schema = {
  { key = "app.workers", kind = "whole", low = 1, high = 64 },
  { key = "database.pool", kind = "whole", low = 1, high = 50 },
  { key = "database.url", kind = "prefixed", prefix = "postgres://" },
  { key = "log.file", kind = "prefixed", prefix = "/" },
  { key = "log.level", kind = "one of", choices = { "debug", "info", "warn" } },
  { key = "server.port", kind = "whole", low = 1, high = 65535 },
  { key = "server.url", kind = "prefixed", prefix = "https://" },
}
local seed = 173

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function fail(kind, message) error({ kind = kind, message = message }) end

local function trim(text) return text:match("^%s*(.*%S)") or "" end

local function contains(items, item)
  for i = 1, #items do
    if items[i] == item then return true end
  end
  return false
end

local function sorted_keys(map)
  local keys = {}
  for key in pairs(map) do keys[#keys + 1] = key end
  table.sort(keys)
  return keys
end

local function parse(text)
  local settings, section, number = {}, "", 0
  for raw in (text .. "\n"):gmatch("([^\n]*)\n") do
    number = number + 1
    local line = trim(raw)
    local initial = line:sub(1, 1)
    if initial == "[" then
      if line:sub(-1) ~= "]" then fail("syntax", "line " .. number .. " lacks a ]") end
      section = line:sub(2, -2)
    elseif initial ~= "" and initial ~= ";" then
      local key, value = line:match("^([^=]*)=(.*)$")
      if not key then fail("syntax", "line " .. number .. " lacks an =") end
      settings[section .. "." .. trim(key)] = trim(value)
    end
  end
  return settings
end

local function expand(key, settings, trail)
  if contains(trail, key) then fail("cycle", concat(trail, " > ") .. " > " .. key) end
  if not settings[key] then fail("undefined", trail[#trail] .. " needs " .. key) end
  trail[#trail + 1] = key
  local result = settings[key]:gsub("%$%(([^)]*)(%)?)", function(name, closing)
    if closing == "" then fail("syntax", key .. " lacks a )") end
    return expand(name, settings, trail)
  end)
  trail[#trail] = nil
  return result
end

local function complaint(value, rule)
  if rule.kind == "whole" then
    if not value:find("^%d+$") then return "is not a number" end
    local number = tonumber(value)
    if number < rule.low or number > rule.high then return format("is not from %d to %d", rule.low, rule.high) end
  elseif rule.kind == "one of" then
    if not contains(rule.choices, value) then return "is not one of " .. concat(rule.choices, ", ") end
  elseif value:sub(1, #rule.prefix) ~= rule.prefix then
    return "does not start with " .. rule.prefix
  end
  return nil
end

local function load_config(layers)
  local settings, config, problems = {}, {}, {}
  for _, layer in ipairs(layers) do
    for key, value in pairs(parse(layer)) do settings[key] = value end
  end
  for _, key in ipairs(sorted_keys(settings)) do config[key] = expand(key, settings, {}) end
  for _, rule in ipairs(schema) do
    local value = config[rule.key]
    local problem = not value and "is missing" or complaint(value, rule)
    if problem then problems[#problems + 1] = rule.key .. " " .. problem end
  end
  if #problems > 0 then fail("invalid", concat(problems, " and ")) end
  return config
end

local function service_layer(number)
  local rows = { "[app]", "name = service" .. number }
  if random(2) == 0 then rows[#rows + 1] = "workers = " .. 1 + random(70) end
  if random(3) == 0 then
    rows[#rows + 1] = "[server]"
    rows[#rows + 1] = format("  port=%d  ", 3000 + random(6000))
  end
  rows[#rows + 1] = "[queues]"
  for queue = 0, random(5) - 1 do rows[#rows + 1] = format("q%d = $(server.url)jobs/%d", queue, random(1000)) end
  if random(5) == 0 then rows[#rows + 1] = slips[random(#slips) + 1] end
  return concat(rows, "\n")
end

local loaded, characters, connections, failures, latest = 0, 0, 0, {}, ""
for number = 0, rounds - 1 do
  local ok, result = pcall(load_config, { defaults, stages[random(#stages) + 1], service_layer(number) })
  if ok then
    loaded = loaded + 1
    for _, value in pairs(result) do characters = characters + #value end
    connections = connections + tonumber(result["database.pool"])
    latest = result["server.url"] .. " logs to " .. result["log.file"]
  else
    failures[result.kind] = failures[result.kind] or {}
    table.insert(failures[result.kind], format("service%d: %s", number, result.message))
  end
end
print(format("%d services with %d characters of settings and %d connections", loaded, characters, connections))
print(latest)
for _, kind in ipairs(sorted_keys(failures)) do
  local messages = failures[kind]
  print(format("%d %s, such as %s", #messages, kind, messages[#messages]))
end
