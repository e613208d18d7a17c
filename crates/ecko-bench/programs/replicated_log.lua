local rounds = 50000

local min, max, format = math.min, math.max, string.format
local size, majority, longest_delay = 5, 3, 3
local accounts = { "ada", "bo", "cy", "dee", "eli", "flo" }
local nodes, in_flight, cut_off, seed = {}, {}, nil, 167
local now, sent, dropped, elections, leaders, overwritten = 0, 0, 0, 0, 0, 0
for id = 1, size do
  nodes[id] = { id = id, deadline = 6 + id * 4, role = "follower", term = 0, log = {}, committed = 0, balances = {} }
end
for slot = 1, longest_delay + 1 do in_flight[slot] = {} end

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function term_at(log, length) return length == 0 and 0 or log[length].term end

local function post(node, to, message)
  sent = sent + 1
  if node.id == cut_off or to == cut_off or random(10) == 0 then
    dropped = dropped + 1
    return
  end
  message.from, message.to, message.term = node.id, to, node.term
  local slot = in_flight[(now + 1 + random(longest_delay)) % #in_flight + 1]
  slot[#slot + 1] = message
end

local function commit(node, length)
  for at = node.committed + 1, length do
    local entry = node.log[at]
    node.balances[entry.account] = (node.balances[entry.account] or 0) + entry.amount
    node.committed = at
  end
end

local function wake(node)
  if node.role ~= "leader" then
    elections = elections + 1
    node.role, node.term, node.voted_for, node.votes = "candidate", node.term + 1, node.id, 1
  end
  node.deadline = now + (node.role == "leader" and 4 or 15 + random(15))
  local log = node.log
  for peer = 1, size do
    if peer ~= node.id then
      if node.role == "leader" then
        local after, entries = node.next[peer], {}
        for at = after + 1, min(after + 16, #log) do entries[at - after] = log[at] end
        post(node, peer, {
          kind = "append", after = after, after_term = term_at(log, after),
          entries = entries, committed = node.committed,
        })
      else
        post(node, peer, { kind = "canvass", length = #log, last_term = term_at(log, #log) })
      end
    end
  end
end

local function store(node, after, entries)
  local log = node.log
  for offset, entry in ipairs(entries) do
    local at = after + offset
    if log[at] and log[at].term ~= entry.term then
      assert(at > node.committed, "a committed entry was lost")
      overwritten = overwritten + #log - at + 1
      for stale = #log, at, -1 do log[stale] = nil end
    end
    if not log[at] then log[at] = entry end
  end
end

local function receive(message)
  local node, peer, kind = nodes[message.to], message.from, message.kind
  if message.term < node.term then return end
  if message.term > node.term then
    node.term, node.role, node.voted_for = message.term, "follower", nil
    node.deadline = now + 15 + random(15)
  end
  local held = #node.log
  if kind == "canvass" and not node.voted_for then
    local last_term = term_at(node.log, held)
    if message.last_term < last_term or message.last_term == last_term and message.length < held then return end
    node.voted_for = peer
    post(node, peer, { kind = "vote" })
  elseif kind == "vote" and node.role == "candidate" then
    node.votes = node.votes + 1
    if node.votes < majority then return end
    leaders = leaders + 1
    node.role, node.next, node.stored = "leader", {}, {}
    for id = 1, size do node.next[id], node.stored[id] = held, 0 end
    wake(node)
  elseif kind == "append" then
    node.role, node.deadline = "follower", now + 15 + random(15)
    if message.after > held or term_at(node.log, message.after) ~= message.after_term then
      return post(node, peer, { kind = "refused", retry_from = node.committed })
    end
    local length = message.after + #message.entries
    store(node, message.after, message.entries)
    commit(node, min(message.committed, length))
    post(node, peer, { kind = "stored", length = length })
  elseif kind == "stored" then
    node.stored[node.id] = held
    node.stored[peer] = max(node.stored[peer], message.length)
    node.next[peer] = node.stored[peer]
    local lengths = {}
    for id = 1, size do lengths[id] = node.stored[id] end
    table.sort(lengths)
    local agreed = lengths[size - majority + 1]
    if term_at(node.log, agreed) == node.term then commit(node, agreed) end
  elseif kind == "refused" then
    node.next[peer] = message.retry_from
  end
end

for tick = 1, rounds do
  now = tick
  if now % 100 == 0 then cut_off = random(2) == 0 and random(size) + 1 or nil end
  local slot = now % #in_flight + 1
  local arrivals = in_flight[slot]
  in_flight[slot] = {}
  for _, message in ipairs(arrivals) do receive(message) end
  for _, node in ipairs(nodes) do
    if node.role == "leader" and random(2) == 0 then
      local account = accounts[random(#accounts) + 1]
      node.log[#node.log + 1] = { term = node.term, account = account, amount = random(200) - 90 }
    end
    if now >= node.deadline then wake(node) end
  end
end
print(format("%d messages, %d dropped, %d entries overwritten", sent, dropped, overwritten))
print(format("%d elections, %d won", elections, leaders))
for _, node in ipairs(nodes) do
  local balances = {}
  for i, account in ipairs(accounts) do balances[i] = node.balances[account] end
  print(format("term %d, %d of %d committed: %s", node.term, node.committed, #node.log, table.concat(balances, " ")))
end
