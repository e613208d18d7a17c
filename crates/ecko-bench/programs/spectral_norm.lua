local function entry(i, j)
  return 1.0 / ((i + j - 2) * (i + j - 1) / 2 + i)
end

local function multiply(v, transposed)
  local n, out = #v, {}
  for i = 1, n do
    local total = 0.0
    for j = 1, n do
      total = total + v[j] * (transposed and entry(j, i) or entry(i, j))
    end
    out[i] = total
  end
  return out
end

local function dot(a, b)
  local total = 0.0
  for i = 1, #a do total = total + a[i] * b[i] end
  return total
end

local u, v = {}, {}
for i = 1, 480 do u[i] = 1.0 end
for _ = 1, 10 do
  v = multiply(multiply(u, false), true)
  u = multiply(multiply(v, false), true)
end
print(math.floor(math.sqrt(dot(u, v) / dot(v, v)) * 1e9))
