local rounds = 42

local sub, min = string.sub, math.min

local function split(text)
  local words = {}
  for word in text:gmatch("%S+") do words[#words + 1] = word end
  return words
end

local onsets = split("b br c ch d f gr l m p pl r s st t tr")
local vowels = split("a e i o u ea ou")
local codas = split("n r t ck ng st")
local seed = 109

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function pick(options)
  return options[random(#options) + 1]
end

local function invent_word()
  local word = ""
  for _ = 0, random(3) do word = word .. pick(onsets) .. pick(vowels) end
  return word .. pick(codas)
end

local function new_trie()
  return { uses = 0, children = {} }
end

local function add(node, word)
  for i = 1, #word do
    local letter, children = sub(word, i, i), node.children
    node = children[letter]
    if not node then
      node = new_trie()
      children[letter] = node
    end
  end
  node.uses = node.uses + 1
end

local function descend(node, prefix)
  for i = 1, #prefix do
    node = node.children[sub(prefix, i, i)]
    if not node then break end
  end
  return node
end

local function words_under(trie, prefix, words)
  if trie.uses > 0 then words[#words + 1] = prefix end
  for letter, child in pairs(trie.children) do words_under(child, prefix .. letter, words) end
  return words
end

local function complete(trie, prefix)
  local node = descend(trie, prefix)
  local words = node and words_under(node, prefix, {}) or {}
  table.sort(words)
  return words
end

-- The next row of distances, and the least of them.
local function next_row(above, letters, letter)
  local least = above[1] + 1
  local row = { least }
  for i = 1, #letters do
    local distance = min(above[i] + (letters[i] == letter and 0 or 1), above[i + 1] + 1, row[i] + 1)
    row[i + 1] = distance
    if distance < least then least = distance end
  end
  return row, least
end

local function suggest(trie, word, most)
  local letters, top, found = {}, { 0 }, {}
  for i = 1, #word do letters[i], top[i + 1] = sub(word, i, i), i end
  local function search(node, prefix, row, least)
    if node.uses > 0 and row[#row] <= most then
      found[#found + 1] = { word = prefix, distance = row[#row], uses = node.uses }
    end
    if least > most then return end
    for letter, child in pairs(node.children) do search(child, prefix .. letter, next_row(row, letters, letter)) end
  end
  search(trie, "", top, 0)
  table.sort(found, function(a, b)
    if a.distance ~= b.distance then return a.distance < b.distance end
    if a.uses ~= b.uses then return a.uses > b.uses end
    return a.word < b.word
  end)
  return found
end

local function check(trie, word)
  local node = descend(trie, word)
  if node and node.uses > 0 then return "known" end
  local best = suggest(trie, word, 1)[1]
  if best then return "corrected", best.word end
  return "unknown"
end

local function mistype(word)
  local at = random(#word - 1)
  local choice = random(8)
  if choice == 0 then
    return sub(word, 1, at) .. sub(word, at + 2)
  elseif choice == 1 then
    return sub(word, 1, at + 1) .. sub(word, at + 1)
  elseif choice == 2 then
    return sub(word, 1, at) .. sub(word, at + 2, at + 2) .. sub(word, at + 1, at + 1) .. sub(word, at + 3)
  end
  return word
end

local known, restored, misled, unknown, completions = 0, 0, 0, 0, 0
for _ = 1, rounds do
  local words, trie = {}, new_trie()
  for i = 1, 400 do words[i] = invent_word() end
  for _, word in ipairs(words) do add(trie, word) end
  for _ = 1, 60 do
    local meant = pick(words)
    completions = completions + #complete(trie, sub(meant, 1, 2))
    local verdict, word = check(trie, mistype(meant))
    if verdict == "known" then
      known = known + 1
    elseif verdict == "unknown" then
      unknown = unknown + 1
    elseif word == meant then
      restored = restored + 1
    else
      misled = misled + 1
    end
  end
end
local summary = "%d known, %d restored, %d misled, %d unknown, %d completions"
print(summary:format(known, restored, misled, unknown, completions))
