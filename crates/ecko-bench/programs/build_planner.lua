local rounds = 510

local floor, min, max = math.floor, math.min, math.max
local areas = { "platform/storage", "platform/network", "services/billing", "services/accounts", "apps/dashboard" }
local size, seed, none = 300, 83, {}

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function target_name(id)
  return "//" .. areas[floor(id * #areas / size) + 1] .. ":library_" .. id
end

local function new_project()
  local targets = {}
  for id = 0, size - 1 do
    local needs, seen = {}, {}
    for _ = 1, min(id, 1 + random(4)) do
      local need = target_name(id - 1 - random(min(id, 40)))
      if not seen[need] then needs[#needs + 1] = need end
      seen[need] = true
    end
    targets[target_name(id)] = { name = target_name(id), needs = needs, seconds = 1 + random(60) }
  end
  return targets
end

local function users_of(targets)
  local users = {}
  for name, target in pairs(targets) do
    for _, need in ipairs(target.needs) do
      local known = users[need]
      if known then known[#known + 1] = name else users[need] = { name } end
    end
  end
  return users
end

local function stale(users, queue)
  local seen, head = {}, 1
  while queue[head] do
    local name = queue[head]
    head = head + 1
    if not seen[name] then
      seen[name] = true
      for _, user in ipairs(users[name] or none) do queue[#queue + 1] = user end
    end
  end
  return seen
end

-- The names in order, or nil and a cycle.
local function order(targets, wanted)
  local marks, names, path = {}, {}, {}
  local function visit(name)
    local mark = marks[name]
    if mark == "done" then return nil end
    path[#path + 1] = name
    if mark == "visiting" then
      local start = 1
      while path[start] ~= name do start = start + 1 end
      return table.move(path, start, #path, 1, {})
    end
    marks[name] = "visiting"
    for _, need in ipairs(targets[name].needs) do
      local cycle = wanted[need] and visit(need)
      if cycle then return cycle end
    end
    path[#path] = nil
    marks[name] = "done"
    names[#names + 1] = name
  end
  -- A plan must be the same on every run, and the order of `pairs` is not.
  local roots = {}
  for name in pairs(wanted) do roots[#roots + 1] = name end
  table.sort(roots)
  for _, name in ipairs(roots) do
    local cycle = visit(name)
    if cycle then return nil, cycle end
  end
  return names
end

local function duration(targets, names, workers)
  local free_at, finished, last = {}, {}, 0
  for worker = 1, workers do free_at[worker] = 0 end
  for _, name in ipairs(names) do
    local target, ready, worker = targets[name], 0, 1
    for _, need in ipairs(target.needs) do ready = max(ready, finished[need] or 0) end
    for other = 2, workers do
      if free_at[other] < free_at[worker] then worker = other end
    end
    local done = max(ready, free_at[worker]) + target.seconds
    free_at[worker], finished[name], last = done, done, max(last, done)
  end
  return last
end

local targets = new_project()
local built, seconds, cycles, shortest = 0, 0, 0, nil
for _ = 1, rounds do
  local id = random(size - 30)
  local edited = target_name(id)
  table.insert(targets[edited].needs, target_name(id + 1 + random(29)))
  local names, cycle = order(targets, stale(users_of(targets), { edited, target_name(random(size)) }))
  if names then
    built = built + #names
    seconds = seconds + duration(targets, names, 4)
  else
    cycles = cycles + 1
    if not shortest or #cycle < #shortest then shortest = cycle end
  end
  table.remove(targets[edited].needs)
end
print(("%d targets in %d s, and %d cycles"):format(built, seconds, cycles))
print(table.concat(shortest or none, " -> "))
