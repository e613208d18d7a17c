local rounds = 450

local floor, min, format, concat = math.floor, math.min, string.format, table.concat
local sites, families, skus = { "north", "south", "harbour" }, { "BOLT", "PIPE", "TAPE", "WIRE" }, {}
for i = 0, 239 do skus[i + 1] = families[i % 4 + 1] .. "-" .. 100 + i end
local products, catalogue, reservations, purchases = {}, {}, {}, {}
local revenue, released, back_ordered, days_waited = 0, 0, 0, 0
local shipped, seed = { 0, 0, 0 }, 167

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function available(stock) return stock.on_hand - stock.reserved end

local function position(product)
  local total = product.incoming
  for _, stock in ipairs(product.stock) do total = total + available(stock) end
  for _, order in ipairs(product.waiting) do total = total - order.quantity end
  return total
end

local function reserve(sku, quantity, nearest)
  local product, missing = products[sku], quantity
  for step = 0, #sites - 1 do
    local site = (nearest - 1 + step) % #sites + 1
    local stock = product.stock[site]
    local taken = min(missing, available(stock))
    if taken > 0 then
      stock.reserved = stock.reserved + taken
      reservations[#reservations + 1] = { sku = sku, site = site, quantity = taken }
      missing = missing - taken
      if missing == 0 then break end
    end
  end
  return missing
end

local function take_order(today)
  local nearest = random(#sites) + 1
  for _ = 1, 1 + random(4) do
    local sku = skus[random(1 + random(#skus)) + 1]
    local product, quantity = products[sku], 1 + random(9)
    product.demand = product.demand + quantity
    local missing = reserve(sku, quantity, nearest)
    if missing > 0 then
      product.waiting[#product.waiting + 1] = { quantity = missing, since = today }
      back_ordered = back_ordered + missing
    end
  end
end

local function receive(purchase, today)
  local product, still_waiting = products[purchase.sku], {}
  local stock = product.stock[purchase.site]
  stock.on_hand = stock.on_hand + purchase.quantity
  product.incoming = product.incoming - purchase.quantity
  for _, order in ipairs(product.waiting) do
    local missing = reserve(purchase.sku, order.quantity, purchase.site)
    days_waited = days_waited + (order.quantity - missing) * (today - order.since)
    if missing > 0 then still_waiting[#still_waiting + 1] = { quantity = missing, since = order.since } end
  end
  product.waiting = still_waiting
end

local function dispatch()
  local kept = {}
  for _, held in ipairs(reservations) do
    local fate = random(20)
    if fate >= 14 then
      kept[#kept + 1] = held
    else
      local product = products[held.sku]
      local stock = product.stock[held.site]
      stock.reserved = stock.reserved - held.quantity
      if fate == 0 then
        released = released + held.quantity
      else
        stock.on_hand = stock.on_hand - held.quantity
        shipped[held.site] = shipped[held.site] + held.quantity
        revenue = revenue + held.quantity * product.price
      end
    end
  end
  reservations = kept
end

local function emptiest_site(product)
  local best = 1
  for site = 2, #sites do
    if available(product.stock[site]) < available(product.stock[best]) then best = site end
  end
  return best
end

local function dearer(a, b)
  local first, second = a.quantity * products[a.sku].price, b.quantity * products[b.sku].price
  if first ~= second then return first > second end
  return a.sku < b.sku
end

local function report_row(purchase)
  return format("%s%5d to %-8s on day %d", purchase.sku, purchase.quantity, sites[purchase.site], purchase.due)
end

local function reorder(today)
  local bought, rows = {}, {}
  for _, sku in ipairs(catalogue) do
    local product = products[sku]
    local shortfall = 10 + product.demand * 2 - position(product)
    product.demand = 0
    if shortfall > 0 then
      local cases = floor((shortfall + 11) / 12)
      local purchase = { sku = sku, site = emptiest_site(product), quantity = cases * 12, due = today + 2 + random(8) }
      product.incoming = product.incoming + purchase.quantity
      bought[#bought + 1] = purchase
      purchases[#purchases + 1] = purchase
    end
  end
  table.sort(bought, dearer)
  for i, purchase in ipairs(bought) do rows[i] = report_row(purchase) end
  return rows
end

for i, sku in ipairs(skus) do
  local product = { price = 50 + random(2000), stock = {}, waiting = {}, incoming = 0, demand = 0 }
  for site = 1, #sites do product.stock[site] = { on_hand = random(40), reserved = 0 } end
  products[sku], catalogue[i] = product, sku
end
table.sort(catalogue)
local report, printed = {}, 0
for today = 1, rounds do
  local later = {}
  for _, purchase in ipairs(purchases) do
    if purchase.due == today then receive(purchase, today) else later[#later + 1] = purchase end
  end
  purchases = later
  for _ = 1, 100 + random(100) do take_order(today) end
  dispatch()
  if today % 5 == 0 then
    report = reorder(today)
    printed = printed + #concat(report, "\n")
  end
end
local worth = 0
for _, product in pairs(products) do worth = worth + position(product) * product.price end
print(format("shipped %s units for %d cents, and released %d", concat(shipped, " + "), revenue, released))
print(format("%d units on back order waited %d days, stock is worth %d", back_ordered, days_waited, worth))
print(format("%d characters of reports, the last with %d rows:", printed, #report))
print(concat(report, "\n", 1, 3))
