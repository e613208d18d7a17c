local rounds = 190

local floor = math.floor
local carriers = { "post", "courier", "freight" }
local CART = { kind = "cart" }
local PLACE, DELIVER, ARCHIVE = { kind = "place" }, { kind = "deliver" }, { kind = "archive" }
local seed = 17

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function price(lines)
  local goods = 0
  for _, line in ipairs(lines) do goods = goods + line.quantity * line.cents end
  return goods >= 5000 and goods or goods + 495
end

local labels = {
  cart = "in the cart",
  placed = "awaiting payment",
  paid = "paid",
  delivered = "delivered",
  closed = "closed",
}

local function label(state)
  return labels[state.kind] or "with the " .. state.carrier
end

-- The state that `event` leads to, or nil and why it is refused.
local function transition(order, event)
  local state = order.state
  local from, on = state.kind, event.kind
  if from == "cart" and on == "add" then
    if #order.lines >= 6 then return nil, "the cart is full" end
    return CART
  elseif from == "cart" and on == "place" then
    if #order.lines == 0 then return nil, "the cart is empty" end
    return { kind = "placed", due = price(order.lines) }
  elseif from == "placed" and on == "pay" then
    if event.amount < state.due then return { kind = "placed", due = state.due - event.amount } end
    return { kind = "paid", amount = price(order.lines) }
  elseif from == "paid" and on == "ship" then
    return { kind = "shipped", amount = state.amount, carrier = event.carrier }
  elseif from == "shipped" and on == "deliver" then
    return { kind = "delivered", amount = state.amount }
  elseif from == "delivered" and on == "archive" then
    return { kind = "closed", reason = "completed" }
  elseif on == "cancel" then
    if from == "shipped" or from == "delivered" then return nil, "it has left the warehouse" end
    return { kind = "closed", reason = event.reason }
  end
  return nil, "not while " .. label(state)
end

local function apply(order, event)
  local state, why = transition(order, event)
  if not state then return nil, why end
  order.state = state
  order.history[#order.history + 1] = label(state)
  if event.kind == "add" then order.lines[#order.lines + 1] = event.line end
  return true
end

local function new_line()
  return { sku = "sku-" .. random(40), quantity = 1 + random(3), cents = 199 + random(2000) }
end

local function next_event(state)
  local stray = random(25)
  if stray == 0 then
    return { kind = "cancel", reason = random(2) == 0 and "changed their mind" or "out of stock" }
  elseif stray == 1 then
    return DELIVER
  elseif stray == 2 then
    return { kind = "pay", amount = 1000 }
  elseif stray == 3 then
    return PLACE
  end
  local kind = state.kind
  if kind == "cart" then
    return random(4) == 0 and PLACE or { kind = "add", line = new_line() }
  elseif kind == "placed" then
    return { kind = "pay", amount = random(3) == 0 and floor(state.due / 2) or state.due }
  elseif kind == "paid" then
    return { kind = "ship", carrier = carriers[random(3) + 1] }
  elseif kind == "shipped" then
    return DELIVER
  end
  return ARCHIVE
end

local function new_order(id)
  return { id = id, state = CART, lines = {}, history = {} }
end

local orders = {}
for id = 0, 199 do orders[id + 1] = new_order(id) end
local next_id, outcomes, sold, revenue, steps = #orders, {}, {}, 0, 0

local function note(outcome)
  outcomes[outcome] = (outcomes[outcome] or 0) + 1
end

for _ = 1, rounds * 1000 do
  local slot = random(#orders) + 1
  local order = orders[slot]
  local ok, why = apply(order, next_event(order.state))
  local state = order.state
  if not ok then
    note("refused: " .. why)
  elseif state.kind == "delivered" then
    revenue = revenue + state.amount
    for _, line in ipairs(order.lines) do sold[line.sku] = (sold[line.sku] or 0) + line.quantity end
  elseif state.kind == "closed" then
    note("closed: " .. state.reason)
    steps = steps + #order.history
    orders[slot] = new_order(next_id)
    next_id = next_id + 1
  end
end
local units, names = 0, {}
for _, quantity in pairs(sold) do units = units + quantity end
print(next_id .. " " .. revenue .. " " .. steps .. " " .. units)
for outcome in pairs(outcomes) do names[#names + 1] = outcome end
table.sort(names)
for _, outcome in ipairs(names) do print(outcome .. " " .. outcomes[outcome]) end
