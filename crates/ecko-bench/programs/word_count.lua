local syllables = { "ka", "lo", "mi", "ne", "su", "ta", "ri", "po", "de", "fu", "gan", "hel", "jor" }

local seed, words = 42, {}
for i = 1, 30000 do
  seed = seed * 48271 % 2147483647
  local word, digits = "", seed
  for _ = 0, seed % 4 do
    digits = math.floor(digits / 13)
    word = word .. syllables[digits % 13 + 1]
  end
  words[i] = word
end
local text = table.concat(words, " ")

local counts = {}
for _ = 1, 120 do
  for word in text:gmatch("[^ ]+") do
    counts[word] = (counts[word] or 0) + 1
  end
end
local ranked = {}
for word in pairs(counts) do ranked[#ranked + 1] = word end
table.sort(ranked, function(a, b)
  if counts[a] ~= counts[b] then return counts[a] > counts[b] end
  return a < b
end)
print(#ranked)
for i = 1, 5 do print(ranked[i] .. " " .. counts[ranked[i]]) end
