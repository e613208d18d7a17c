local rounds = 180000

local floor, min, format = math.floor, math.min, string.format
local window_length, ban_length = 10000, 5000
local plans = {
  { name = "free", burst = 10, rate = 3, quota = 15 },
  { name = "team", burst = 25, rate = 10, quota = 40 },
  { name = "firm", burst = 60, rate = 30, quota = 90 },
}
local routes = {
  { path = "/status", cost = 1 },
  { path = "/items", cost = 1 },
  { path = "/users", cost = 2 },
  { path = "/search", cost = 3 },
  { path = "/export", cost = 8 },
}
local api_keys, subscriptions, clients, seed = {}, {}, {}, 151
for i = 0, 299 do api_keys[i + 1] = "key-" .. 1000 + i * 7 end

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

local function next_request(now)
  local busiest = 1 + random(1 + random(#api_keys))
  local key = random(100) == 0 and "guess-" .. random(1000) or api_keys[random(busiest) + 1]
  return { at = now, key = key, route = routes[random(#routes) + 1] }
end

local function refill(bucket, plan, now)
  bucket.level = min(plan.burst * 1000, bucket.level + (now - bucket.filled_at) * plan.rate)
  bucket.filled_at = now
end

local function expire(times, now)
  while times[1] and times[1] <= now - window_length do table.remove(times, 1) end
end

-- Gives "allowed" and what is left of the quota, or a reason and the time to wait.
local function judge(client, plan, request)
  if request.at < client.banned_until then return "ban", client.banned_until - request.at end
  if #client.recent >= plan.quota then return "quota", client.recent[1] + window_length - request.at end
  local missing = request.route.cost * 1000 - client.bucket.level
  if missing > 0 then return "burst", floor((missing + plan.rate - 1) / plan.rate) end
  return "allowed", plan.quota - #client.recent - 1
end

local function admit(request)
  local plan = subscriptions[request.key]
  if not plan then return "unknown" end
  local client = clients[request.key]
  if not client then
    local bucket = { level = plan.burst * 1000, filled_at = request.at }
    client = { bucket = bucket, recent = {}, strikes = 0, banned_until = 0 }
    clients[request.key] = client
  end
  refill(client.bucket, plan, request.at)
  expire(client.recent, request.at)
  local verdict, amount = judge(client, plan, request)
  if verdict == "allowed" then
    client.bucket.level = client.bucket.level - request.route.cost * 1000
    client.recent[#client.recent + 1] = request.at
    client.strikes = 0
  elseif verdict ~= "ban" then
    client.strikes = client.strikes + 1
  end
  if client.strikes == 10 then client.strikes, client.banned_until = 0, request.at + ban_length end
  return verdict, amount
end

local function sweep(now)
  local idle = 0
  for key, client in pairs(clients) do
    if client.bucket.filled_at <= now - window_length then clients[key], idle = nil, idle + 1 end
  end
  return idle
end

local usage, refusals = {}, {}
for _, key in ipairs(api_keys) do
  subscriptions[key] = plans[random(#plans) + 1]
  usage[key] = { served = 0, refused = 0, spent = 0 }
end
local now, unknown, forgotten, headroom, waiting = 0, 0, 0, 0, 0
for number = 1, rounds do
  now = now + random(5)
  local request = next_request(now)
  local verdict, amount = admit(request)
  local used = usage[request.key]
  if verdict == "allowed" then
    used.served = used.served + 1
    used.spent = used.spent + request.route.cost
    headroom = headroom + amount
  elseif verdict == "unknown" then
    unknown = unknown + 1
  else
    local label = verdict .. " on " .. request.route.path
    refusals[label] = (refusals[label] or 0) + 1
    used.refused = used.refused + 1
    waiting = waiting + amount
  end
  if number % 2000 == 0 then forgotten = forgotten + sweep(now) end
end
print(format("%d ms, %d unknown keys, %d idle clients forgotten", now, unknown, forgotten))
print(format("%d requests of headroom, %d ms of waiting", headroom, waiting))
local groups = {}
for _, key in ipairs(api_keys) do
  local name = subscriptions[key].name
  groups[name] = groups[name] or {}
  table.insert(groups[name], usage[key])
end
for _, name in ipairs(sorted_keys(groups)) do
  local served, refused, spent = 0, 0, 0
  for _, used in ipairs(groups[name]) do
    served, refused, spent = served + used.served, refused + used.refused, spent + used.spent
  end
  print(format("%s: %d keys, %d served for %d tokens, %d refused", name, #groups[name], served, spent, refused))
end
local labels, commonest = sorted_keys(refusals), {}
table.sort(labels, function(a, b)
  if refusals[a] ~= refusals[b] then return refusals[a] > refusals[b] end
  return a < b
end)
for i = 1, 4 do commonest[i] = refusals[labels[i]] .. " " .. labels[i] end
print(table.concat(commonest, ", "))
