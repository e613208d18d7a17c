local rounds = 160

local floor, format, concat = math.floor, string.format, table.concat
local opcodes = {
  load = { code = 1, operands = { "register", "byte" } },
  move = { code = 2, operands = { "register", "register" } },
  add = { code = 3, operands = { "register", "register" } },
  dec = { code = 4, operands = { "register" } },
  jnz = { code = 5, operands = { "register", "address" } },
  call = { code = 6, operands = { "address" } },
  ret = { code = 7, operands = {} },
}
local registers = { r0 = 0, r1 = 1, r2 = 2, r3 = 3, r4 = 4, r5 = 5, r6 = 6, r7 = 7 }
local prelude = [[
macro swap $a, $b
    move r7, $a
    move $a, $b
    move $b, r7
end
macro scale $a, $times
    load r6, $times
    again@: add $a, $a
    dec r6
    jnz r6, again@
    swap $a, r0
end]]
local slips = { "lod r1", "add r1", "dec r9", "load r2, 300", "call exit", "part0:" }
local macros, labels, program, defining
local address, expansions, seed = 0, 0, 173

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function next_statement(parts)
  if random(50) == 0 then return slips[random(#slips) + 1] end
  local register = "r" .. random(6)
  local choice = random(8)
  if choice == 0 then return format("load %s, %d", register, random(256)) end
  if choice == 1 then return format("move %s, r%d  ; keep a copy", register, random(6)) end
  if choice == 2 then return format("add %s, r%d", register, random(6)) end
  if choice == 3 then return "dec " .. register end
  if choice == 4 then return format("jnz %s, part%d", register, random(parts)) end
  if choice == 5 then return "call part" .. random(parts) end
  if choice == 6 then return format("swap %s, r%d", register, random(6)) end
  return format("scale %s, %d", register, 1 + random(7))
end

local function next_source(parts)
  local rows = { prelude }
  for part = 0, parts - 1 do
    rows[#rows + 1] = "part" .. part .. ":"
    for _ = 1, 4 + random(10) do rows[#rows + 1] = "    " .. next_statement(parts) end
    rows[#rows + 1] = "    ret"
  end
  return concat(rows, "\n")
end

local function fail(kind, message) error({ kind = kind, message = message }) end

local function trim(text) return text:match("^%s*(.*%S)") or "" end

local function listed(text)
  local operands = {}
  for operand in text:gmatch("[^,]+") do operands[#operands + 1] = trim(operand) end
  return operands
end

local function expect_count(name, wanted, given)
  if given ~= wanted then fail("count", format("%s takes %d operands, not %d", name, wanted, given)) end
end

local place

local function expand(name, arguments, line)
  local macro = macros[name] or fail("mnemonic", name .. " is no instruction or macro")
  expect_count(name, #macro.parameters, #arguments)
  expansions = expansions + 1
  local bindings = { ["@"] = tostring(expansions) }
  for i, parameter in ipairs(macro.parameters) do bindings[parameter] = arguments[i] end
  for _, text in ipairs(macro.body) do place((text:gsub("[$@]%a*", bindings)), line) end
end

function place(text, line)
  local label, rest = text:match("^(.*):(.*)")
  if label then
    if labels[label] then fail("duplicate", format("%s is already at %d", label, labels[label])) end
    labels[label] = address
  end
  local name, tail = (rest or text):match("(%S+) ?(.*)")
  if not name then return end
  local operands, opcode = listed(tail), opcodes[name]
  if not opcode then return expand(name, operands, line) end
  expect_count(name, #opcode.operands, #operands)
  program[#program + 1] = { line = line, opcode = opcode, operands = operands }
  address = address + 1
  for _, kind in ipairs(opcode.operands) do address = address + (kind == "address" and 2 or 1) end
end

local function read_line(text, line)
  if text == "end" then
    defining = nil
  elseif defining then
    table.insert(defining.body, text)
  elseif text:find("^macro ") then
    local name, tail = text:match("^macro (%S+) ?(.*)")
    defining = { parameters = listed(tail), body = {} }
    macros[name] = defining
  else
    place(text, line)
  end
end

local function encode(code, instruction)
  code[#code + 1] = instruction.opcode.code
  for i, kind in ipairs(instruction.opcode.operands) do
    local text = instruction.operands[i]
    if kind == "register" then
      code[#code + 1] = registers[text] or fail("register", text .. " is no register")
    elseif kind == "byte" then
      local value = text:find("^%d+$") and tonumber(text)
      if not value or value > 255 then fail("range", text .. " is not a byte") end
      code[#code + 1] = value
    else
      local target = labels[text] or fail("label", text .. " is not defined")
      code[#code + 1] = target % 256
      code[#code + 1] = floor(target / 256)
    end
  end
end

local function assemble(source)
  macros, labels, program, address = {}, {}, {}, 0
  local code, problems, line = {}, {}, 0
  for text in (source .. "\n"):gmatch("([^\n]*)\n") do
    line = line + 1
    local ok, e = pcall(read_line, trim(text:match("^[^;]*")), line)
    if not ok then problems[#problems + 1] = { line = line, kind = e.kind, message = e.message } end
  end
  for _, instruction in ipairs(program) do
    local ok, e = pcall(encode, code, instruction)
    if not ok then problems[#problems + 1] = { line = instruction.line, kind = e.kind, message = e.message } end
  end
  return code, problems
end

local size, digest, groups, kinds = 0, 0, {}, {}
for _ = 1, rounds do
  local code, problems = assemble(next_source(10 + random(20)))
  size = size + #code
  for _, byte in ipairs(code) do digest = (digest * 31 + byte) % 1000000007 end
  for _, problem in ipairs(problems) do
    if not groups[problem.kind] then groups[problem.kind], kinds[#kinds + 1] = {}, problem.kind end
    table.insert(groups[problem.kind], problem)
  end
end
print(format("%d bytes from %d expansions, digest %d", size, expansions, digest))
table.sort(kinds)
for _, kind in ipairs(kinds) do
  local found = groups[kind]
  print(format("%d %s, such as line %d: %s", #found, kind, found[#found].line, found[#found].message))
end
