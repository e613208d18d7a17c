local rounds = 500

local floor, max, sub, format = math.floor, math.max, string.sub, string.format
local precedence = { ["<"] = 1, [">"] = 1, ["+"] = 2, ["-"] = 2, ["*"] = 3, ["/"] = 3 }
local height, END = 40, { kind = "end" }

local function tokenise(source)
  local found = {}
  for text, symbol in source:gmatch("(%w*) *([^%w ]?)") do
    if text ~= "" then
      local value = tonumber(text)
      found[#found + 1] = value and { kind = "digits", value = value } or { kind = "word", text = text }
    end
    if symbol ~= "" then found[#found + 1] = { kind = "symbol", text = symbol } end
  end
  found[#found + 1] = END
  return found
end

local function parse(source)
  local input, at = tokenise(source), 1
  local function advance()
    at = at + 1
    return input[at - 1]
  end
  local function accept(symbol)
    local token = input[at]
    local fits = token.kind == "symbol" and token.text == symbol
    if fits then at = at + 1 end
    return fits
  end
  local function expression(weakest)
    local token, left = advance(), nil
    if token.kind == "digits" then
      left = { kind = "constant", value = token.value }
    elseif token.kind == "word" then
      local name = token.text
      if accept("(") then
        local arguments = { expression(1) }
        while accept(",") do arguments[#arguments + 1] = expression(1) end
        if not accept(")") then error("#SYNTAX", 0) end
        left = { kind = "call", name = name, arguments = arguments }
      elseif accept(":") then
        local top, bottom = tonumber(sub(name, 2)), tonumber(sub(advance().text, 2))
        left = { kind = "span", column = sub(name, 1, 1), top = top, bottom = bottom }
      else
        left = { kind = "reference", name = name }
      end
    elseif token.text == "(" then
      left = expression(1)
      if not accept(")") then error("#SYNTAX", 0) end
    else
      error("#SYNTAX", 0)
    end
    while true do
      local operator = input[at].text
      local strength = precedence[operator]
      if not strength or strength < weakest then return left end
      at = at + 1
      left = { kind = "binary", operator = operator, left = left, right = expression(strength + 1) }
    end
  end
  return expression(1)
end

local sheet, computed, evaluate = {}, {}, nil

local function value_of(name)
  local value = computed[name]
  if not value then
    value = evaluate(sheet[name] or error("#REF", 0))
    computed[name] = value
  end
  return value
end

local function spread(arguments)
  local values = {}
  for _, argument in ipairs(arguments) do
    if argument.kind == "span" then
      for row = argument.top, argument.bottom do values[#values + 1] = value_of(argument.column .. row) end
    else
      values[#values + 1] = evaluate(argument)
    end
  end
  return values
end

function evaluate(formula)
  local kind = formula.kind
  if kind == "constant" then
    return formula.value
  elseif kind == "reference" then
    return value_of(formula.name)
  elseif kind == "span" then
    error("#VALUE", 0)
  elseif kind == "binary" then
    local operator, a, b = formula.operator, evaluate(formula.left), evaluate(formula.right)
    if operator == "+" then
      return a + b
    elseif operator == "-" then
      return a - b
    elseif operator == "*" then
      return a * b
    elseif operator == "/" then
      if b == 0 then error("#DIV/0", 0) end
      return floor(a / b)
    elseif operator == "<" then
      return a < b and 1 or 0
    end
    return a > b and 1 or 0
  end
  local name, arguments = formula.name, formula.arguments
  if name == "IF" and #arguments == 3 then
    return evaluate(arguments[evaluate(arguments[1]) ~= 0 and 2 or 3])
  elseif name == "SUM" then
    local total = 0
    for _, value in ipairs(spread(arguments)) do total = total + value end
    return total
  elseif name == "MAX" then
    local most = -math.huge
    for _, value in ipairs(spread(arguments)) do most = max(most, value) end
    return most
  end
  error("#NAME", 0)
end

local function fill_row(row, salt)
  sheet["A" .. row] = parse(tostring((row * 7 + salt) % 23))
  sheet["B" .. row] = parse(tostring(100 + (row * 131 + salt) % 900))
  sheet["C" .. row] = parse(format("A%d * B%d - IF(A%d > 10, A%d * B%d / 20, 0)", row, row, row, row, row))
  sheet["D" .. row] = parse(row == 1 and "C1" or format("D%d + C%d", row - 1, row))
  sheet["E" .. row] = parse(format("(SUM(C%d:C%d) + 2) / 5", max(row - 4, 1), row))
  sheet["F" .. row] = parse(format("MAX(E%d, C%d, 1000) * 100 / A%d", row, row, row))
end

for row = 1, height do fill_row(row, 0) end
local checksum, faults = 0, 0
for edit = 0, rounds - 1 do
  for step = 0, 3 do fill_row(1 + (edit * 11 + step) % height, edit) end
  computed = {}
  for name in pairs(sheet) do
    local ok, result = pcall(value_of, name)
    if ok then checksum = (checksum + result) % 1000000007 else faults = faults + #result end
  end
end
print(checksum .. " " .. faults .. " " .. value_of("D" .. height))
