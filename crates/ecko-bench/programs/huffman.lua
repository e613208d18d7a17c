local rounds = 200

local byte, char, concat, max = string.byte, string.char, table.concat, math.max
local unpack = table.unpack or unpack
local words = {}
for word in ("the quick brown fox jumps over a lazy dog while 12 zebras graze, and Jim vows: pack my box!"):gmatch("%S+") do
  words[#words + 1] = word
end
local seed = 103

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function write_text(length)
  local chosen = {}
  for i = 1, length do chosen[i] = words[random(1 + random(#words)) + 1] end
  return concat(chosen, " ")
end

local function weigh(input)
  local counts, leaves = {}, {}
  for symbol = 0, 255 do counts[symbol] = 0 end
  for i = 1, #input do
    local symbol = byte(input, i)
    counts[symbol] = counts[symbol] + 1
  end
  for symbol = 0, 255 do
    if counts[symbol] > 0 then leaves[#leaves + 1] = { weight = counts[symbol], symbol = symbol } end
  end
  table.sort(leaves, function(a, b)
    if a.weight ~= b.weight then return a.weight < b.weight end
    return a.symbol < b.symbol
  end)
  return leaves
end

local function build_tree(leaves)
  local forks, next_leaf, next_fork = {}, 1, 1
  local function take_lightest()
    local leaf, fork = leaves[next_leaf], forks[next_fork]
    if not fork or leaf and leaf.weight <= fork.weight then
      next_leaf = next_leaf + 1
      return leaf
    end
    next_fork = next_fork + 1
    return fork
  end
  for i = 1, #leaves - 1 do
    local zero = take_lightest()
    local one = take_lightest()
    forks[i] = { weight = zero.weight + one.weight, zero = zero, one = one }
  end
  return take_lightest()
end

local function assign_codes(tree, bits, length, codes)
  if tree.symbol then
    codes[tree.symbol] = { bits = bits, length = length }
  else
    assign_codes(tree.zero, bits * 2, length + 1, codes)
    assign_codes(tree.one, bits * 2 + 1, length + 1, codes)
  end
  return codes
end

-- The two Luas spell bit operations differently, and LuaJIT's are calls, so this uses arithmetic.
local powers = { [0] = 1 }
for n = 1, 30 do powers[n] = powers[n - 1] * 2 end

local function compress(input)
  local tree = build_tree(weigh(input))
  local codes, output, count, pending, held = assign_codes(tree, 0, 0, {}), {}, 0, 0, 0
  for i = 1, #input do
    local code = codes[byte(input, i)]
    pending = pending * powers[code.length] + code.bits
    held = held + code.length
    while held >= 8 do
      held = held - 8
      local rest = pending % powers[held]
      count = count + 1
      output[count] = (pending - rest) / powers[held]
      pending = rest
    end
  end
  if held > 0 then output[count + 1] = pending * powers[8 - held] end
  return { tree = tree, size = #input, data = char(unpack(output)) }
end

local function expand(archive)
  local output, count, tree, data = {}, 0, archive.tree, archive.data
  local node = tree
  for i = 1, #data do
    local bits = byte(data, i)
    for _ = 1, 8 do
      if bits < 128 then node, bits = node.zero, bits * 2 else node, bits = node.one, (bits - 128) * 2 end
      if node.symbol then
        count = count + 1
        output[count] = node.symbol
        node = tree
      end
    end
  end
  return char(unpack(output, 1, archive.size))
end

local function depth(tree)
  return tree.symbol and 0 or 1 + max(depth(tree.zero), depth(tree.one))
end

local function adler32(data)
  local low, high = 1, 0
  for i = 1, #data do
    low = (low + byte(data, i)) % 65521
    high = (high + low) % 65521
  end
  return high * 65536 + low
end

local before, after, deepest, checksum = 0, 0, 0, 0
for round = 0, rounds - 1 do
  local text = write_text(200 + round * 37 % 600)
  local archive = compress(text)
  assert(expand(archive) == text, "the text came back changed")
  before = before + #text
  after = after + #archive.data
  deepest = max(deepest, depth(archive.tree))
  checksum = (checksum + adler32(archive.data)) % 1000000007
end
print(("%d bytes into %d, with codes of up to %d bits: %d"):format(before, after, deepest, checksum))
