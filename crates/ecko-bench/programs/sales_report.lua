local rounds = 180

local floor, max, format, concat, sort = math.floor, math.max, string.format, table.concat, table.sort
local FULL_PRICE = { kind = "full" }
local regions = { "North America", "Latin America", "Western Europe", "Middle East", "Asia Pacific" }
local categories = { "Kitchen", "Garden furniture", "Stationery", "Home electronics" }
local products = {}
for i = 0, 29 do
  local category = categories[i % 4 + 1]
  products[i + 1] = { name = category .. " item " .. i, category = category, cents = 250 + i * 731 % 9000 }
end
local seed = 41

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function new_sale()
  local choice, discount = random(6), FULL_PRICE
  if choice == 0 then
    discount = { kind = "percent", rate = 5 + random(4) * 5 }
  elseif choice == 1 then
    discount = { kind = "voucher", cents = 500 }
  end
  return {
    product = products[random(#products) + 1],
    region = regions[random(#regions) + 1],
    customer = "customer-" .. random(150) .. "@example.com",
    quantity = 1 + random(5),
    discount = discount,
    returned = random(20) == 0,
  }
end

local function net(sale)
  local gross, discount = sale.product.cents * sale.quantity, sale.discount
  if discount.kind == "full" then
    return gross
  elseif discount.kind == "percent" then
    return floor(gross * (100 - discount.rate) / 100)
  end
  return max(gross - discount.cents, 0)
end

local function summarise(name, sales)
  local amounts, seen, units, revenue, customers = {}, {}, 0, 0, 0
  for i, sale in ipairs(sales) do
    local amount = net(sale)
    amounts[i] = amount
    revenue = revenue + amount
    units = units + sale.quantity
    if not seen[sale.customer] then
      seen[sale.customer] = true
      customers = customers + 1
    end
  end
  sort(amounts)
  return {
    name = name,
    orders = #sales,
    units = units,
    revenue = revenue,
    median = amounts[floor(#amounts / 2) + 1],
    customers = customers,
  }
end

local function ranked(sales, key)
  local groups, rows = {}, {}
  for _, sale in ipairs(sales) do
    local name = key(sale)
    local group = groups[name]
    if group then group[#group + 1] = sale else groups[name] = { sale } end
  end
  for name, group in pairs(groups) do rows[#rows + 1] = summarise(name, group) end
  sort(rows, function(a, b)
    if a.revenue ~= b.revenue then return a.revenue > b.revenue end
    return a.name < b.name
  end)
  return rows
end

local function money(cents)
  local whole, text = floor(cents / 100), format(".%02d", cents % 100)
  while whole >= 1000 do
    text = format(",%03d%s", whole % 1000, text)
    whole = floor(whole / 1000)
  end
  return "$" .. whole .. text
end

local function render_row(row, total)
  local share = floor(row.revenue * 1000 / total)
  return format(
    "%-36s | %5d | %5d | %5d | %10s | %12s | %3d.%d%%",
    row.name, row.orders, row.units, row.customers, money(row.median), money(row.revenue),
    floor(share / 10), share % 10
  )
end

local function render_table(title, rows, total, most)
  local lines = { title:upper(), ("-"):rep(#title) }
  for i = 1, math.min(#rows, most or #rows) do lines[i + 2] = render_row(rows[i], total) end
  return concat(lines, "\n")
end

local function monthly_report(month, sales)
  local kept, total, discounted = {}, 0, 0
  for _, sale in ipairs(sales) do
    if not sale.returned then
      kept[#kept + 1] = sale
      total = total + net(sale)
      if sale.discount ~= FULL_PRICE then discounted = discounted + 1 end
    end
  end
  local markets = ranked(kept, function(sale) return sale.region .. " / " .. sale.product.category end)
  return concat({
    format("Month %d: %s, %d discounted, %d returned", month, money(total), discounted, #sales - #kept),
    render_table("By region", ranked(kept, function(sale) return sale.region end), total),
    render_table("Best products", ranked(kept, function(sale) return sale.product.name end), total, 5),
    render_table("Best markets", markets, total, 5),
  }, "\n\n")
end

local size, report = 0, ""
for month = 1, rounds do
  local sales = {}
  for i = 1, 400 do sales[i] = new_sale() end
  report = monthly_report(month, sales)
  size = size + #report
end
print(size)
print(report)
