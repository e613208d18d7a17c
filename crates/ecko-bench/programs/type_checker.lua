local rounds = 220

local function arrow(from, to)
  return { tag = "arrow", from = from, to = to }
end

local number, truth = { tag = "base", name = "int" }, { tag = "base", name = "bool" }
local numbers = { tag = "list", item = number }
local NUMBER, TRUTH = { tag = "number" }, { tag = "truth" }
local prelude = {
  add = arrow(number, arrow(number, number)),
  is_zero = arrow(number, truth),
  prepend = arrow(number, arrow(numbers, numbers)),
  nothing = numbers,
  length = arrow(numbers, number),
}
local unknowns, seed = 0, 131

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function fresh()
  unknowns = unknowns + 1
  return { tag = "unknown", solved = false }
end

local function resolve(kind)
  while kind.solved do kind = kind.solved end
  return kind
end

local function show(kind)
  kind = resolve(kind)
  local tag = kind.tag
  if tag == "base" then
    return kind.name
  elseif tag == "unknown" then
    return "?"
  elseif tag == "arrow" then
    return "(" .. show(kind.from) .. " -> " .. show(kind.to) .. ")"
  end
  return "[" .. show(kind.item) .. "]"
end

local function occurs(unknown, kind)
  kind = resolve(kind)
  if kind.tag == "arrow" then return occurs(unknown, kind.from) or occurs(unknown, kind.to) end
  if kind.tag == "list" then return occurs(unknown, kind.item) end
  return kind == unknown
end

local function solve(unknown, kind)
  if occurs(unknown, kind) then error({ message = "an infinite type" }) end
  unknown.solved = kind
end

local function unify(wanted, given)
  local a, b = resolve(wanted), resolve(given)
  if a == b then
    return
  elseif a.tag == "unknown" then
    solve(a, b)
  elseif b.tag == "unknown" then
    solve(b, a)
  elseif a.tag == "list" and b.tag == "list" then
    unify(a.item, b.item)
  elseif a.tag == "arrow" and b.tag == "arrow" then
    unify(a.from, b.from)
    unify(a.to, b.to)
  else
    error({ message = show(given) .. " is not " .. show(wanted) })
  end
end

local function extend(scope, name, kind)
  return setmetatable({ [name] = kind }, { __index = scope })
end

local function infer(term, scope)
  local tag = term.tag
  if tag == "number" then
    return number
  elseif tag == "truth" then
    return truth
  elseif tag == "name" then
    return scope[term.name]
  elseif tag == "lambda" then
    local from = fresh()
    return arrow(from, infer(term.body, extend(scope, term.parameter, from)))
  elseif tag == "apply" then
    local result = fresh()
    unify(infer(term.callee, scope), arrow(infer(term.argument, scope), result))
    return result
  elseif tag == "bind" then
    return infer(term.body, extend(scope, term.name, infer(term.value, scope)))
  end
  unify(truth, infer(term.test, scope))
  local kind = infer(term.yes, scope)
  unify(kind, infer(term.no, scope))
  return kind
end

local function named(name)
  return { tag = "name", name = name }
end

local function lambda(parameter, body)
  return { tag = "lambda", parameter = parameter, body = body }
end

local function call(name, arguments)
  local term = named(name)
  for _, argument in ipairs(arguments) do term = { tag = "apply", callee = term, argument = argument } end
  return term
end

local function new_term(depth, names)
  if depth == 0 then
    if random(40) == 0 then return TRUTH end
    return random(3) == 0 and NUMBER or named(names[random(#names) + 1])
  end
  local name = "value_" .. depth
  local function part(bound)
    if not bound then return new_term(depth - 1, names) end
    names[#names + 1] = bound
    local term = new_term(depth - 1, names)
    names[#names] = nil
    return term
  end
  local choice = random(5)
  if choice == 0 then
    return call("add", { part(), part() })
  elseif choice == 1 then
    return { tag = "branch", test = call("is_zero", { part() }), yes = part(), no = part() }
  elseif choice == 2 then
    return { tag = "bind", name = name, value = part(), body = part(name) }
  elseif choice == 3 then
    return { tag = "apply", callee = lambda(name, part(name)), argument = part() }
  end
  return call("length", { call("prepend", { part(), named("nothing") }) })
end

local verdicts, sorted = {}, {}
for _ = 1, rounds * 10 do
  local program = lambda("input", lambda("limit", new_term(5, { "input", "limit" })))
  local ok, result = pcall(infer, program, prelude)
  local verdict = ok and show(result) or "fault: " .. result.message
  verdicts[verdict] = (verdicts[verdict] or 0) + 1
end
print(unknowns)
for verdict in pairs(verdicts) do sorted[#sorted + 1] = verdict end
table.sort(sorted)
for _, verdict in ipairs(sorted) do print(verdict .. " " .. verdicts[verdict]) end
