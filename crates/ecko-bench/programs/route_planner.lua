local rounds = 140

local floor = math.floor
local WALK = { kind = "walk" }
local side, seed = 24, 29

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function build_town()
  local stops = {}
  for i = 0, side * side - 1 do
    stops[i + 1] = { name = "Street " .. floor(i / side) .. " at Avenue " .. i % side, links = {} }
  end
  local function connect(a, b, minutes, mode)
    table.insert(stops[a].links, { to = b, minutes = minutes, mode = mode })
    table.insert(stops[b].links, { to = a, minutes = minutes, mode = mode })
  end
  for row = 0, side - 1 do
    for column = 0, side - 1 do
      local here = row * side + column + 1
      if column + 1 < side then connect(here, here + 1, 4 + random(5), WALK) end
      if row + 1 < side then connect(here, here + side, 4 + random(5), WALK) end
      if row % 4 == 1 and column % 2 == 0 and column + 2 < side then
        connect(here, here + 2, 3 + random(3), { kind = "bus", line = row })
      end
      if column % 8 == 2 and row % 4 == 1 and row + 4 < side then
        connect(here, here + 4 * side, 4, { kind = "train", line = column })
      end
    end
  end
  return stops
end

local function heap_push(heap, entry)
  local at = #heap + 1
  while at > 1 do
    local parent = floor(at / 2)
    if heap[parent].cost <= entry.cost then break end
    heap[at] = heap[parent]
    at = parent
  end
  heap[at] = entry
end

local function heap_pop(heap)
  local size = #heap
  local cheapest, moved = heap[1], heap[size]
  heap[size] = nil
  size = size - 1
  if size == 0 then return cheapest end
  local at = 1
  while true do
    local child = 2 * at
    if child > size then break end
    if child < size and heap[child + 1].cost < heap[child].cost then child = child + 1 end
    if moved.cost <= heap[child].cost then break end
    heap[at] = heap[child]
    at = child
  end
  heap[at] = moved
  return cheapest
end

local function effort(link, traveller)
  local kind = link.mode.kind
  if kind == "walk" then
    return link.minutes * traveller.walk_factor
  elseif kind == "bus" then
    return link.minutes + 1
  elseif traveller.takes_trains then
    return link.minutes
  end
end

local function plan(stops, start, goal, traveller)
  local best, came_by, frontier = { [start] = 0 }, {}, { { cost = 0, stop = start } }
  while frontier[1] do
    local nearest = heap_pop(frontier)
    if nearest.stop == goal then break end
    if nearest.cost <= best[nearest.stop] then
      for _, link in ipairs(stops[nearest.stop].links) do
        local extra = effort(link, traveller)
        if extra then
          local cost, to = nearest.cost + extra, link.to
          if not best[to] or cost < best[to] then
            best[to] = cost
            came_by[to] = { from = nearest.stop, link = link }
            heap_push(frontier, { cost = cost, stop = to })
          end
        end
      end
    end
  end
  local steps, at = {}, goal
  while at ~= start do
    table.insert(steps, 1, came_by[at])
    at = came_by[at].from
  end
  return steps
end

local function describe(mode)
  return mode == WALK and "walk" or "take " .. mode.kind .. " " .. mode.line
end

local function directions(stops, steps)
  local told, kind, line = {}, nil, nil
  for _, step in ipairs(steps) do
    local mode = step.link.mode
    if mode.kind ~= kind or mode.line ~= line then
      kind, line = mode.kind, mode.line
      told[#told + 1] = describe(mode) .. " from " .. stops[step.from].name
    end
  end
  return told
end

local town = build_town()
local travellers = {
  { name = "commuter", walk_factor = 1, takes_trains = true },
  { name = "with luggage", walk_factor = 3, takes_trains = true },
  { name = "bus pass", walk_factor = 2, takes_trains = false },
}
local minutes, longest = {}, {}
for _ = 1, rounds do
  local start = random(#town) + 1
  local goal = random(#town) + 1
  for _, traveller in ipairs(travellers) do
    local steps, taken = plan(town, start, goal, traveller), 0
    for _, step in ipairs(steps) do taken = taken + step.link.minutes end
    minutes[traveller.name] = (minutes[traveller.name] or 0) + taken
    local told = directions(town, steps)
    if #told > #longest then longest = told end
  end
end
for _, traveller in ipairs(travellers) do print(traveller.name .. " " .. minutes[traveller.name]) end
print(table.concat(longest, "\n"))
