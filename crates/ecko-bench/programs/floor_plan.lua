local rounds = 60

local floor, sqrt = math.floor, math.sqrt
local seed = 137

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function point_near(centre, reach)
  local x = centre.x + (random(20001) / 10000 - 1) * reach
  local y = centre.y + (random(20001) / 10000 - 1) * reach
  return { x = x, y = y }
end

local function minus(a, b) return { x = a.x - b.x, y = a.y - b.y } end

local function cross(a, b) return a.x * b.y - a.y * b.x end

local function distance(a, b)
  local step = minus(b, a)
  return sqrt(step.x * step.x + step.y * step.y)
end

local function turn(a, b, point)
  return (b.x - a.x) * (point.y - a.y) - (b.y - a.y) * (point.x - a.x)
end

local function half_hull(points, first, last, step)
  local chain, count = {}, 0
  for i = first, last, step do
    local point = points[i]
    while count >= 2 and turn(chain[count - 1], chain[count], point) <= 0 do
      chain[count] = nil
      count = count - 1
    end
    count = count + 1
    chain[count] = point
  end
  chain[count] = nil
  return chain
end

local function left_to_right(a, b)
  if a.x ~= b.x then return a.x < b.x end
  return a.y < b.y
end

local function hull(points)
  table.sort(points, left_to_right)
  local corners = half_hull(points, 1, #points, 1)
  for _, point in ipairs(half_hull(points, #points, 1, -1)) do corners[#corners + 1] = point end
  return corners
end

local function walls_of(corners)
  local walls, count = {}, #corners
  for i = 1, count do walls[i] = { from = corners[i], to = corners[i % count + 1] } end
  return walls
end

local function area(walls)
  local total = 0
  for _, wall in ipairs(walls) do total = total + cross(wall.from, wall.to) end
  return total / 2
end

local function centroid(walls)
  local x, y = 0, 0
  for _, wall in ipairs(walls) do
    local weight = cross(wall.from, wall.to)
    x = x + (wall.from.x + wall.to.x) * weight
    y = y + (wall.from.y + wall.to.y) * weight
  end
  local scale = 6 * area(walls)
  return { x = x / scale, y = y / scale }
end

local function is_inside(room, point)
  local inside = false
  for _, wall in ipairs(room.walls) do
    local a, b = wall.from, wall.to
    if (a.y > point.y) ~= (b.y > point.y) and point.x < a.x + (point.y - a.y) / (b.y - a.y) * (b.x - a.x) then
      inside = not inside
    end
  end
  return inside
end

local function crosses(wall, from, to)
  return turn(from, to, wall.from) * turn(from, to, wall.to) < 0
    and turn(wall.from, wall.to, from) * turn(wall.from, wall.to, to) < 0
end

local function clip(corners, room)
  for _, wall in ipairs(room.walls) do
    local kept = {}
    for _, edge in ipairs(walls_of(corners)) do
      local before, after = turn(wall.from, wall.to, edge.from), turn(wall.from, wall.to, edge.to)
      if before >= 0 then kept[#kept + 1] = edge.from end
      if before * after < 0 then
        local step, part = minus(edge.to, edge.from), before / (before - after)
        kept[#kept + 1] = { x = edge.from.x + step.x * part, y = edge.from.y + step.y * part }
      end
    end
    corners = kept
  end
  return corners
end

local function square(centre, half)
  return {
    { x = centre.x - half, y = centre.y - half },
    { x = centre.x + half, y = centre.y - half },
    { x = centre.x + half, y = centre.y + half },
    { x = centre.x - half, y = centre.y + half },
  }
end

local function survey(middle)
  local points = {}
  for i = 1, 40 do points[i] = point_near(middle, 3) end
  local corners = hull(points)
  local walls = walls_of(corners)
  return { corners = corners, walls = walls, centre = centroid(walls) }
end

local function signal(rooms, router, spot)
  local blocking = 0
  for _, room in ipairs(rooms) do
    for _, wall in ipairs(room.walls) do
      if crosses(wall, router, spot) then blocking = blocking + 1 end
    end
  end
  return 100 / (1 + distance(router, spot)) / (1 + blocking)
end

local function room_at(rooms, spot)
  for _, room in ipairs(rooms) do
    if is_inside(room, spot) then return room end
  end
end

local function fits(room, corners)
  for _, corner in ipairs(corners) do
    if not is_inside(room, corner) then return false end
  end
  return true
end

local floor_area, skirting, carpet, strength, corners, desks = 0, 0, 0, 0, 0, 0
for _ = 1, rounds do
  local rooms = {}
  for i = 0, 11 do rooms[i + 1] = survey({ x = i % 4 * 6 + 3, y = floor(i / 4) * 6 + 3 }) end
  for _, room in ipairs(rooms) do
    corners = corners + #room.corners
    floor_area = floor_area + area(room.walls)
    local length = 0
    for _, wall in ipairs(room.walls) do length = length + distance(wall.from, wall.to) end
    skirting = skirting + length
    for _ = 1, 3 do
      carpet = carpet + area(walls_of(clip(square(point_near(room.centre, 2.5), 1.5), room)))
    end
  end
  local router = rooms[random(#rooms) + 1].centre
  for _ = 1, 80 do
    local spot = point_near({ x = 12, y = 9 }, 12)
    local room = room_at(rooms, spot)
    if room and fits(room, square(spot, 0.4)) then
      desks = desks + 1
      strength = strength + signal(rooms, router, spot)
    end
  end
end
print(("%d corners and %.2f m of wall"):format(corners, skirting))
print(("%.2f square metres of floor, and %.2f of carpet"):format(floor_area, carpet))
print(("%d desks with a mean signal of %.4f"):format(desks, strength / desks))
