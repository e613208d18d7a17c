local rounds = 90

local floor, format, concat = math.floor, string.format, table.concat
local vocabulary = {}
for word in ([[
  the a my is to of and it when why please can you not was for with order late help
  invoice delivery password refund account warranty address payment discount tracking
  subscription cancellation replacement receipt voucher courier
]]):gmatch("%S+") do
  vocabulary[#vocabulary + 1] = word
end
local tools = { "find_orders", "search_help", "list_payments" }
local summary_room, clipped, summaries, seed = 40, 0, 0, 163

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function pick(items) return items[random(#items) + 1] end

local function sentence(length)
  local words = {}
  for i = 1, length do words[i] = pick(vocabulary) end
  return concat(words, " ")
end

local function message(role, content)
  local size = 3
  for word in content:gmatch("%S+") do size = size + floor((#word + 3) / 4) end
  return { role = role, content = content, size = size }
end

local instructions = message("system", "You answer for a shop. Be brief, and use the tools.")

local function total_size(messages)
  local total = 0
  for _, entry in ipairs(messages) do total = total + entry.size end
  return total
end

local function tool_result()
  local rows = {}
  for row = 1, 2 + random(9) do rows[row] = format("%d. #%d %s", row, random(10000), sentence(4)) end
  return message("tool", concat(rows, "\n"))
end

local function clip(result)
  local rows = {}
  for row in result.content:gmatch("[^\n]+") do rows[#rows + 1] = row end
  if #rows <= 3 then return result end
  clipped = clipped + 1
  return message("tool", format("%s\n(%d more rows)", concat(rows, "\n", 1, 2), #rows - 2))
end

local function drop_turn(chat)
  local messages, topics = chat.messages, chat.topics
  for word in messages[1].content:gmatch("%S+") do
    if #word > 6 then topics[word] = (topics[word] or 0) + 1 end
  end
  repeat
    table.remove(messages, 1)
    chat.dropped = chat.dropped + 1
  until messages[1].role == "user"
end

local function fit(chat, budget)
  local messages, questions = chat.messages, {}
  local room = budget - instructions.size - summary_room
  local excess = total_size(messages) - room
  for i, entry in ipairs(messages) do
    if entry.role == "user" then questions[#questions + 1] = i end
  end
  for i = 1, questions[#questions] - 1 do
    if excess <= 0 then break end
    local entry = messages[i]
    if entry.role == "tool" then
      messages[i] = clip(entry)
      excess = excess - (entry.size - messages[i].size)
    end
  end
  local turns = #questions
  while turns > 1 and total_size(messages) > room do
    drop_turn(chat)
    turns = turns - 1
  end
end

local function summary(chat)
  summaries = summaries + 1
  local topics, words = chat.topics, {}
  for word in pairs(topics) do words[#words + 1] = word end
  table.sort(words, function(a, b)
    if topics[a] ~= topics[b] then return topics[a] > topics[b] end
    return a < b
  end)
  local main_topics = concat(words, ", ", 1, math.min(4, #words))
  return message("system", chat.dropped .. " earlier messages were about: " .. main_topics)
end

local function prompt(chat)
  local messages = { instructions }
  if chat.dropped > 0 then messages[2] = summary(chat) end
  for _, entry in ipairs(chat.messages) do messages[#messages + 1] = entry end
  return messages
end

local function transcript(messages)
  local rows = {}
  for i, entry in ipairs(messages) do rows[i] = entry.role .. ": " .. entry.content end
  return concat(rows, "\n")
end

local requests, oversized, sent, characters, dropped, latest = 0, 0, 0, 0, 0, {}
for _ = 1, rounds do
  local budget = 300 + 100 * random(8)
  local messages = {}
  local chat = { messages = messages, topics = {}, dropped = 0 }
  for _ = 1, 20 + random(40) do
    messages[#messages + 1] = message("user", sentence(5 + random(20)))
    while true do
      fit(chat, budget)
      latest = prompt(chat)
      local size = total_size(latest)
      requests = requests + 1
      sent = sent + size
      characters = characters + #transcript(latest)
      if size > budget then oversized = oversized + 1 end
      if random(5) >= 2 then break end
      messages[#messages + 1] = message("assistant", "call " .. pick(tools) .. " with " .. sentence(2))
      messages[#messages + 1] = tool_result()
    end
    messages[#messages + 1] = message("assistant", sentence(10 + random(30)))
  end
  dropped = dropped + chat.dropped
end
print(format("%d requests of %d tokens and %d characters, %d over budget", requests, sent, characters, oversized))
print(format("%d tool results clipped, %d messages dropped, %d summaries", clipped, dropped, summaries))
print(transcript({ latest[1], latest[2], latest[3] }))
