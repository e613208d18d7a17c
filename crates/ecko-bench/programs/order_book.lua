local rounds = 140

local floor, min, abs, insert, remove = math.floor, math.min, math.abs, table.insert, table.remove
local traders = {}
for i = 0, 11 do traders[i + 1] = "trading-desk-" .. 10 + i end
local levels, resting, accounts, seed = { buy = {}, sell = {} }, {}, {}, 107

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function is_better(side, price, than)
  if side == "buy" then return price > than end
  return price < than
end

local function locate(book, order)
  local low, high = 1, #book + 1
  while low < high do
    local middle = floor((low + high) / 2)
    if is_better(order.side, order.price, book[middle].price) then low = middle + 1 else high = middle end
  end
  return low
end

local function rest(order)
  local book = levels[order.side]
  local at = locate(book, order)
  local level = book[at]
  if level and level.price == order.price then
    level.orders[#level.orders + 1] = order
  else
    insert(book, at, { price = order.price, orders = { order } })
  end
  resting[order.id] = order
end

local function withdraw(id)
  local order = resting[id]
  if not order then return false end
  resting[id] = nil
  local book = levels[order.side]
  local at = locate(book, order)
  local orders = book[at].orders
  for i, other in ipairs(orders) do
    if other == order then
      remove(orders, i)
      break
    end
  end
  if #orders == 0 then remove(book, at) end
  return true
end

local function submit(order)
  local trades, buying = {}, order.side == "buy"
  local book = buying and levels.sell or levels.buy
  while order.quantity > 0 and #book > 0 do
    local other = book[#book].orders[1]
    if is_better(order.side, other.price, order.price) then break end
    local quantity = min(order.quantity, other.quantity)
    trades[#trades + 1] = {
      buyer = buying and order.trader or other.trader,
      seller = buying and other.trader or order.trader,
      price = other.price,
      quantity = quantity,
    }
    order.quantity = order.quantity - quantity
    if quantity == other.quantity then withdraw(other.id) else other.quantity = other.quantity - quantity end
  end
  if order.quantity > 0 then rest(order) end
  return trades
end

local function settle(trade)
  local amount, buyer, seller = trade.price * trade.quantity, accounts[trade.buyer], accounts[trade.seller]
  buyer.cash = buyer.cash - amount
  buyer.shares = buyer.shares + trade.quantity
  seller.cash = seller.cash + amount
  seller.shares = seller.shares - trade.quantity
end

local function commands(id)
  local drift = abs(floor(id / 50) % 80 - 40)
  local side = random(2) == 0 and "buy" or "sell"
  local price = 1000 + drift + (side == "buy" and -1 or 1) * (random(30) - 8)
  local trader = traders[random(#traders) + 1]
  local order = { id = id, trader = trader, side = side, price = price, quantity = 1 + random(100) }
  return { { kind = "submit", order = order }, { kind = "withdraw", id = id - 300 } }
end

for _, trader in ipairs(traders) do accounts[trader] = { cash = 0, shares = 0 } end
local traded, volume, withdrawn = 0, 0, 0
for id = 0, rounds * 500 - 1 do
  for _, command in ipairs(commands(id)) do
    if command.kind == "submit" then
      for _, trade in ipairs(submit(command.order)) do
        settle(trade)
        traded = traded + 1
        volume = volume + trade.quantity
      end
    elseif withdraw(command.id) then
      withdrawn = withdrawn + 1
    end
  end
end
print(("%d trades of %d shares, and %d orders withdrawn"):format(traded, volume, withdrawn))
for i = 1, 4 do
  local account = accounts[traders[i]]
  print(traders[i] .. " " .. account.cash .. " " .. account.shares)
end
