local rounds = 79

local floor, format = math.floor, string.format
local day = 24 * 60
local weekdays = { "Monday", "Tuesday", "Wednesday", "Thursday", "Friday" }
local people = {}
for i = 0, 29 do
  people[i + 1] = { email = "colleague." .. i .. "@example.com", starts = (7 + i % 4) * 60, stops = (15 + i % 3) * 60 + 30 }
end
local rooms = {
  { name = "Phone booth", seats = 2 },
  { name = "Library corner", seats = 4 },
  { name = "Garden room", seats = 6 },
}
local seed = 127

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function off_hours(person)
  local spans = {}
  for n = 0, #weekdays - 1 do
    spans[#spans + 1] = { start = n * day, stop = n * day + person.starts }
    spans[#spans + 1] = { start = n * day + person.stops, stop = (n + 1) * day }
  end
  return spans
end

local function starts_before(a, b)
  return a.start < b.start
end

local function coalesce(spans)
  table.sort(spans, starts_before)
  local merged, last = {}, nil
  for _, span in ipairs(spans) do
    if last and span.start <= last.stop then
      if span.stop > last.stop then last.stop = span.stop end
    else
      last = { start = span.start, stop = span.stop }
      merged[#merged + 1] = last
    end
  end
  return merged
end

local function gaps(busy)
  local free = {}
  for i = 2, #busy do free[i - 1] = { start = busy[i - 1].stop, stop = busy[i].start } end
  return free
end

local function overlaps(a, b)
  return a.start < b.stop and b.start < a.stop
end

local function is_free(calendar, span)
  for _, taken in ipairs(calendar) do
    if overlaps(taken, span) then return false end
  end
  return true
end

-- A room and a span, or nil and what was lacking.
local function find_time(calendars, meeting)
  local suitable, busy, lacking = {}, {}, "time"
  for _, room in ipairs(rooms) do
    if room.seats >= #meeting.guests then suitable[#suitable + 1] = room end
  end
  for _, guest in ipairs(meeting.guests) do
    local calendar = calendars[guest.email]
    table.move(calendar, 1, #calendar, #busy + 1, busy)
  end
  for _, gap in ipairs(gaps(coalesce(busy))) do
    if gap.start >= meeting.earliest_day * day then
      for start = gap.start, gap.stop - meeting.minutes, 30 do
        local span = { start = start, stop = start + meeting.minutes }
        for _, room in ipairs(suitable) do
          if is_free(calendars[room.name], span) then return room, span end
        end
        lacking = "room"
      end
    end
  end
  return nil, lacking
end

local function new_meeting()
  local host = random(#people)
  local stride, guests = 1 + random(5), {}
  for i = 0, 1 + random(5) do guests[i + 1] = people[(host + i * stride) % #people + 1] end
  return { guests = guests, minutes = 30 * (1 + random(4)), earliest_day = random(#weekdays) }
end

local function clock(minute)
  return format("%d:%02d", floor(minute % day / 60), minute % 60)
end

local function invitation(meeting, room, span)
  local emails = {}
  for i, guest in ipairs(meeting.guests) do emails[i] = guest.email end
  local weekday = weekdays[floor(span.start / day) + 1]
  return format("%s %s to %s, %s: %s", weekday, clock(span.start), clock(span.stop), room.name, table.concat(emails, ", "))
end

local booked, no_room, no_time, letters, latest = 0, 0, 0, 0, ""
for _ = 1, rounds do
  local calendars = {}
  for _, person in ipairs(people) do calendars[person.email] = off_hours(person) end
  for _, room in ipairs(rooms) do calendars[room.name] = {} end
  for _ = 1, 70 do
    local meeting = new_meeting()
    local room, result = find_time(calendars, meeting)
    if room then
      for _, guest in ipairs(meeting.guests) do table.insert(calendars[guest.email], result) end
      table.insert(calendars[room.name], result)
      latest = invitation(meeting, room, result)
      letters = letters + #latest
      booked = booked + 1
    elseif result == "room" then
      no_room = no_room + 1
    else
      no_time = no_time + 1
    end
  end
end
print(format("%d booked, %d without a room, %d without a time, %d letters", booked, no_room, no_time, letters))
print(latest)
