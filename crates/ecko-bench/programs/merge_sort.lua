local move, floor = table.move, math.floor

local function merge_runs(left, right)
  local out, i, j, k = {}, 1, 1, 1
  local left_len, right_len = #left, #right
  while i <= left_len and j <= right_len do
    if left[i] <= right[j] then
      out[k] = left[i]
      i = i + 1
    else
      out[k] = right[j]
      j = j + 1
    end
    k = k + 1
  end
  if i <= left_len then return move(left, i, left_len, k, out) end
  return move(right, j, right_len, k, out)
end

local function merge_sort(items)
  local n = #items
  if n < 2 then return items end
  local middle = floor(n / 2)
  return merge_runs(
    merge_sort(move(items, 1, middle, 1, {})),
    merge_sort(move(items, middle + 1, n, 1, {}))
  )
end

local seed, numbers = 1, {}
for i = 1, 200000 do
  seed = seed * 48271 % 2147483647
  numbers[i] = seed % 1000000
end
local sorted, checksum = merge_sort(numbers), 0
for i = 1, #sorted do
  checksum = (checksum * 31 + sorted[i]) % 1000000007
end
print(checksum)
