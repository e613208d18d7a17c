local rounds = 20

local floor, concat, sub, byte = math.floor, table.concat, string.sub, string.byte

local function split(text)
  local words = {}
  for word in text:gmatch("%S+") do words[#words + 1] = word end
  return words
end

local roots =
  split("configur authentic synchron internation document normal virtual serial initial optim categor visual")
local endings = split("ation isation ising ised ations ability")
local fillers = split("the of and with for The")
local stop_words = {}
for _, word in ipairs(fillers) do stop_words[word:lower()] = true end
local seed = 61

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function pick(words)
  return words[random(#words) + 1]
end

local function long_word()
  return pick(roots) .. pick(endings)
end

local function write_document(id)
  local words = {}
  for i = 1, 80 do
    local n = random(10)
    if n == 0 then
      words[i] = long_word() .. ","
    elseif n == 1 then
      local word = long_word()
      words[i] = sub(word, 1, 1):upper() .. sub(word, 2) .. "."
    else
      words[i] = n < 5 and pick(fillers) or long_word()
    end
  end
  return { path = "handbook/" .. pick(roots) .. "/chapter-" .. id .. ".md", text = concat(words, " ") }
end

local function stem(word)
  return byte(word, -1) == 115 and sub(word, 1, -2) or word
end

local function terms(text)
  local words = {}
  for word in text:lower():gmatch("[^%s.,]+") do
    if not stop_words[word] then words[#words + 1] = stem(word) end
  end
  return words
end

local function build_index(documents)
  local index = {}
  for _, document in ipairs(documents) do
    local counts, previous = {}, nil
    for _, word in ipairs(terms(document.text)) do
      counts[word] = (counts[word] or 0) + 1
      if previous then
        local phrase = previous .. " " .. word
        counts[phrase] = (counts[phrase] or 0) + 1
      end
      previous = word
    end
    for term, times in pairs(counts) do
      local postings, posting = index[term], { path = document.path, times = times }
      if postings then postings[#postings + 1] = posting else index[term] = { posting } end
    end
  end
  return index
end

local function scores(index, query)
  local kind, found = query.kind, {}
  if kind == "term" then
    local postings = index[concat(terms(query.text), " ")] or {}
    for _, posting in ipairs(postings) do found[posting.path] = posting.times * floor(1000 / #postings) end
  elseif kind == "either" then
    found = scores(index, query.left)
    for path, score in pairs(scores(index, query.right)) do found[path] = (found[path] or 0) + score end
  elseif kind == "both" then
    local others = scores(index, query.right)
    for path, score in pairs(scores(index, query.left)) do
      if others[path] then found[path] = score + others[path] end
    end
  else
    found = scores(index, query.wanted)
    for path in pairs(scores(index, query.unwanted)) do found[path] = nil end
  end
  return found
end

-- The best paths, and how many there were to choose from.
local function best(found, most)
  local paths = {}
  for path in pairs(found) do paths[#paths + 1] = path end
  table.sort(paths, function(a, b)
    if found[a] ~= found[b] then return found[a] > found[b] end
    return a < b
  end)
  return table.move(paths, 1, most, 1, {}), #paths
end

local function new_query(depth)
  if depth == 0 then
    return { kind = "term", text = random(4) == 0 and long_word() .. " " .. long_word() or long_word() }
  end
  local choice = random(3)
  if choice == 0 then
    return { kind = "either", left = new_query(depth - 1), right = new_query(depth - 1) }
  elseif choice == 1 then
    return { kind = "both", left = new_query(depth - 1), right = new_query(depth - 1) }
  end
  return { kind = "without", wanted = new_query(depth - 1), unwanted = new_query(0) }
end

local indexed, matched, shown = 0, 0, {}
for _ = 1, rounds do
  local documents = {}
  for id = 0, 59 do documents[id + 1] = write_document(id) end
  local index = build_index(documents)
  for _ in pairs(index) do indexed = indexed + 1 end
  for _ = 1, 100 do
    local paths, count = best(scores(index, new_query(random(3))), 3)
    matched = matched + count
    for _, path in ipairs(paths) do shown[path] = (shown[path] or 0) + 1 end
  end
end
print(indexed .. " " .. matched)
for _, path in ipairs((best(shown, 5))) do print(path .. " " .. shown[path]) end
