local rounds = 200

local floors, capacity, queues = 16, 8, {}
for level = 1, floors do queues[level] = {} end
local totals = { served = 0, waiting = 0, riding = 0, longest = 0 }
local seed = 101

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function heading(person)
  return person.to > person.from and 1 or -1
end

local function new_person(now)
  local from = random(2) == 0 and 0 or random(floors)
  return { from = from + 1, to = (from + 1 + random(floors - 1)) % floors + 1, arrived = now, boarded = 0 }
end

local function has_business(lift, direction)
  if lift.riders[1] then return heading(lift.riders[1]) == direction end
  local low, high = 1, lift.floor - 1
  if direction > 0 then low, high = lift.floor + 1, floors end
  for level = low, high do
    if queues[level][1] then return true end
  end
  return false
end

local function should_stop(lift, direction)
  for _, rider in ipairs(lift.riders) do
    if rider.to == lift.floor then return true end
  end
  if #lift.riders >= capacity then return false end
  for _, person in ipairs(queues[lift.floor]) do
    if heading(person) == direction then return true end
  end
  return false
end

local function record(person, now)
  totals.served = totals.served + 1
  totals.waiting = totals.waiting + person.boarded - person.arrived
  totals.riding = totals.riding + now - person.boarded
  totals.longest = math.max(totals.longest, now - person.arrived)
end

local function exchange(lift, direction, now)
  local riders, left_behind = {}, {}
  for _, rider in ipairs(lift.riders) do
    if rider.to == lift.floor then record(rider, now) else riders[#riders + 1] = rider end
  end
  for _, person in ipairs(queues[lift.floor]) do
    if heading(person) == direction and #riders < capacity then
      person.boarded = now
      riders[#riders + 1] = person
    else
      left_behind[#left_behind + 1] = person
    end
  end
  lift.riders, queues[lift.floor] = riders, left_behind
  lift.motion, lift.ticks_left, lift.direction = "open", 2, direction
end

local function choose(lift, direction, now)
  for way = direction, -direction, -2 * direction do
    if should_stop(lift, way) then return exchange(lift, way, now) end
    if has_business(lift, way) then
      lift.motion, lift.direction = "moving", way
      return
    end
  end
  lift.motion = "idle"
end

local function tick(lift, now)
  local motion = lift.motion
  if motion == "idle" then
    choose(lift, 1, now)
  elseif motion == "moving" then
    lift.floor = lift.floor + lift.direction
    lift.travelled = lift.travelled + 1
    choose(lift, lift.direction, now)
  elseif lift.ticks_left == 0 then
    choose(lift, lift.direction, now)
  else
    lift.ticks_left = lift.ticks_left - 1
  end
end

local function describe(lift)
  local doing = lift.motion
  if doing == "moving" then doing = lift.direction == 1 and "going up" or "going down" end
  return ("%s at floor %d with %d, after %d floors"):format(doing, lift.floor - 1, #lift.riders, lift.travelled)
end

local lifts = {}
for i = 0, 3 do
  lifts[i + 1] = { floor = i * 4 + 1, motion = "idle", direction = 1, ticks_left = 0, riders = {}, travelled = 0 }
end
for now = 0, rounds * 500 - 1 do
  local is_rush_hour = now % 500 < 100
  if random(10) < (is_rush_hour and 9 or 3) then
    local person = new_person(now)
    table.insert(queues[person.from], person)
  end
  for _, lift in ipairs(lifts) do tick(lift, now) end
end
local summary = "%d served, waiting %d and riding %d, at worst %d"
print(summary:format(totals.served, totals.waiting, totals.riding, totals.longest))
for _, lift in ipairs(lifts) do print(describe(lift)) end
