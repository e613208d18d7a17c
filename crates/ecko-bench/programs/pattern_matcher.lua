local rounds = 100

local byte, sub = string.byte, string.sub

local function range(low, high)
  return { kind = "range", low = byte(low), high = byte(high) }
end

local function parse(pattern)
  local at, choice = 1, nil
  local function peek()
    return sub(pattern, at, at)
  end
  local function advance()
    at = at + 1
    return sub(pattern, at - 1, at - 1)
  end
  local function atom()
    local c = advance()
    if c == "(" then
      local inner = choice()
      advance()
      return inner
    elseif c == "[" then
      at = at + 4
      return range(sub(pattern, at - 4, at - 4), sub(pattern, at - 2, at - 2))
    elseif c == "." then
      return range(" ", "~")
    elseif c == "\\" then
      c = advance()
    end
    return range(c, c)
  end
  local function repeated()
    local inner, c = atom(), peek()
    if c ~= "*" and c ~= "+" and c ~= "?" then return inner end
    advance()
    if c == "?" then return { kind = "choice", left = inner, right = { kind = "sequence", parts = {} } } end
    local again = { kind = "repeat", inner = inner }
    return c == "*" and again or { kind = "sequence", parts = { inner, again } }
  end
  function choice()
    local parts, c = {}, peek()
    while c ~= "" and c ~= "|" and c ~= ")" do
      parts[#parts + 1] = repeated()
      c = peek()
    end
    local sequence = { kind = "sequence", parts = parts }
    if c ~= "|" then return sequence end
    advance()
    return { kind = "choice", left = sequence, right = choice() }
  end
  return choice()
end

local function compile(node, program)
  local kind = node.kind
  if kind == "range" then
    program[#program + 1] = { op = "expect", low = node.low, high = node.high }
  elseif kind == "sequence" then
    for _, part in ipairs(node.parts) do compile(part, program) end
  else
    local start, fork, jump = #program + 1, { op = "fork" }, { op = "jump" }
    program[start] = fork
    compile(node.left or node.inner, program)
    program[#program + 1] = jump
    fork.target = #program + 1
    if kind == "choice" then compile(node.right, program) end
    jump.target = kind == "choice" and #program + 1 or start
  end
  return program
end

local function matches(program, text)
  local added_at, threads, count, position = {}, {}, 0, 0
  local function add(pc)
    if added_at[pc] == position then return end
    added_at[pc] = position
    local instruction = program[pc]
    local op = instruction.op
    if op == "jump" then
      add(instruction.target)
    elseif op == "fork" then
      add(pc + 1)
      add(instruction.target)
    else
      count = count + 1
      threads[count] = pc
    end
  end
  add(1)
  local running = {}
  for i = 1, #text do
    local c, running_count = byte(text, i), count
    running, threads, count, position = threads, running, 0, i
    for j = 1, running_count do
      local pc = running[j]
      local instruction = program[pc]
      if instruction.op == "expect" and c >= instruction.low and c <= instruction.high then add(pc + 1) end
    end
    if count == 0 then return false end
  end
  for j = 1, count do
    if program[threads[j]].op == "accept" then return true end
  end
  return false
end

local names = { "address", "date", "failure", "version" }
local patterns = {
  address = [[[a-z]+(\.[a-z]+)*[0-9]*@[a-z]+\.(com|org)]],
  date = "20[0-9][0-9]-(0[1-9]|1[0-2])-[0-3][0-9]",
  failure = ".*(error|failed|timed? out).*",
  version = [[v?[0-9]+\.[0-9]+(\.[0-9]+)?(-beta)?]],
}

local function sample(n)
  local choice = n % 6
  if choice == 0 then
    return "first.last" .. n .. "@example." .. (n % 4 == 0 and "org" or "net")
  elseif choice == 1 then
    return "20" .. 10 + n % 20 .. "-" .. 10 + n % 5 .. "-" .. 10 + n % 19
  elseif choice == 2 then
    return "request " .. n .. " timed out after " .. n % 90 .. " s"
  elseif choice == 3 then
    return "v" .. n % 9 .. "." .. n % 31 .. "." .. n .. (n % 5 == 0 and "-rc" or "-beta")
  elseif choice == 4 then
    return "job " .. n .. " finished with no errata"
  end
  return n .. "." .. n % 7
end

local found = {}
for round = 0, rounds - 1 do
  local samples = {}
  for i = 0, 59 do samples[i + 1] = sample(round * 60 + i) end
  for name, pattern in pairs(patterns) do
    local program, times = compile(parse(pattern), {}), 0
    program[#program + 1] = { op = "accept" }
    for _, text in ipairs(samples) do
      if matches(program, text) then times = times + 1 end
    end
    found[name] = (found[name] or 0) + times
  end
end
for _, name in ipairs(names) do print(name .. " " .. found[name]) end
