local rounds = 1500

local format, concat = string.format, table.concat
local names = {}
for _, part in ipairs({ "app", "kit", "client", "utils", "core" }) do
  for _, topic in ipairs({ "web", "mail", "auth", "store", "json", "log" }) do
    names[#names + 1] = topic .. "-" .. part
  end
end
local patience, registry, tries, seed = 400, {}, 0, 149

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function sorted_keys(map)
  local keys = {}
  for key in pairs(map) do keys[#keys + 1] = key end
  table.sort(keys)
  return keys
end

local function new_version(major, minor, patch) return { major = major, minor = minor, patch = patch } end

local function show(version) return format("%d.%d.%d", version.major, version.minor, version.patch) end

local function parse_version(text)
  local major, minor, patch = text:match("^(%d+)%.?(%d*)%.?(%d*)$")
  return new_version(tonumber(major), tonumber(minor) or 0, tonumber(patch) or 0)
end

local function older(a, b)
  if a.major ~= b.major then return a.major < b.major end
  if a.minor ~= b.minor then return a.minor < b.minor end
  return a.patch < b.patch
end

local function parse_requirement(text)
  local name, constraints = text:match("^(%S+)(.*)$")
  local low, high = new_version(0, 0, 0), new_version(1000, 0, 0)
  for operator, number in constraints:gmatch(" (%D*)(%S+)") do
    if operator == ">=" then
      low = parse_version(number)
    elseif operator == "<" then
      high = parse_version(number)
    elseif operator == "^" then
      low = parse_version(number)
      high = new_version(low.major + 1, 0, 0)
    elseif operator == "~" then
      low = parse_version(number)
      high = new_version(low.major, low.minor + 1, 0)
    else
      error({ kind = "constraint", message = "cannot read " .. operator .. number })
    end
  end
  return { name = name, low = low, high = high }
end

local function allows(requirement, version)
  return not older(version, requirement.low) and older(version, requirement.high)
end

local function some_requirement(name)
  local releases = registry[name]
  local version = releases[random(#releases) + 1].version
  local style, constraint = random(10), nil
  if style == 0 then
    constraint = "~" .. show(version)
  elseif style == 1 then
    constraint = format("^%d.%d", version.major, version.minor)
  elseif style == 2 then
    constraint = "^" .. version.major
  elseif style == 3 then
    constraint = format(">=%d.%d <%d", version.major, version.minor, version.major + 2)
  elseif style == 4 then
    constraint = "<" .. version.major + 1
  else
    constraint = ">=" .. version.major
  end
  return parse_requirement(name .. " " .. constraint)
end

-- The releases of a package, newest first. They depend only on later packages.
local function publish(index)
  local releases, version = {}, new_version(1, 0, 0)
  for _ = 1, 6 + random(8) do
    local wanted, needs = {}, {}
    for other = index + 1, #names do
      if random(#names - index + 4) < 2 then wanted[#wanted + 1] = names[other] end
    end
    for i, name in ipairs(wanted) do needs[i] = some_requirement(name) end
    table.insert(releases, 1, { version = version, needs = needs })
    local step = random(5)
    if step == 0 then
      version = new_version(version.major + 1, 0, 0)
    elseif step == 1 then
      version = new_version(version.major, version.minor, version.patch + 1)
    else
      version = new_version(version.major, version.minor + 1, 0)
    end
  end
  return releases
end

local function all_allow(limits, version)
  for _, limit in ipairs(limits) do
    if not allows(limit, version) then return false end
  end
  return true
end

local function agrees(release, chosen)
  for _, need in ipairs(release.needs) do
    local version = chosen[need.name]
    if version and not allows(need, version) then return false end
  end
  return true
end

-- Fills in `chosen`. After a conflict, both arguments are as they were.
local function solve(requirements, chosen)
  local name
  for _, requirement in ipairs(requirements) do
    if not chosen[requirement.name] then
      name = requirement.name
      break
    end
  end
  if not name then return "solved" end
  local limits, count, culprit = {}, #requirements, name
  for _, requirement in ipairs(requirements) do
    if requirement.name == name then limits[#limits + 1] = requirement end
  end
  for _, release in ipairs(registry[name]) do
    if all_allow(limits, release.version) then
      if tries == patience then return "gave up" end
      tries = tries + 1
      if agrees(release, chosen) then
        chosen[name] = release.version
        for i, need in ipairs(release.needs) do requirements[count + i] = need end
        local outcome, blamed = solve(requirements, chosen)
        if outcome ~= "conflict" then return outcome end
        culprit, chosen[name] = blamed, nil
        for i = #requirements, count + 1, -1 do requirements[i] = nil end
      end
    end
  end
  return "conflict", culprit
end

local function lock_file(chosen)
  local entries = {}
  for i, name in ipairs(sorted_keys(chosen)) do entries[i] = name .. " " .. show(chosen[name]) end
  return concat(entries, ", ")
end

for index = #names, 1, -1 do registry[names[index]] = publish(index) end
local solved, abandoned, all_tries, written, conflicts, latest = 0, 0, 0, 0, {}, ""
for _ = 1, rounds do
  local manifest, chosen = {}, {}
  for i = 1, 2 + random(3) do manifest[i] = some_requirement(names[random(18) + 1]) end
  tries = 0
  local outcome, name = solve(manifest, chosen)
  if outcome == "solved" then
    solved = solved + 1
    latest = lock_file(chosen)
    written = written + #latest
  elseif outcome == "conflict" then
    conflicts[name] = (conflicts[name] or 0) + 1
  else
    abandoned = abandoned + 1
  end
  all_tries = all_tries + tries
end
local impossible, worst = 0, nil
for _, name in ipairs(sorted_keys(conflicts)) do
  impossible = impossible + conflicts[name]
  if not worst or conflicts[name] > conflicts[worst] then worst = name end
end
print(format("%d solved, %d impossible and %d abandoned", solved, impossible, abandoned))
print(format("%d releases tried, and %d conflicts over %s", all_tries, conflicts[worst], worst))
print(format("%d characters of lock files, the last: %s", written, latest))
