local rounds = 120

local floor, abs, format, concat = math.floor, math.abs, string.format, table.concat
local costs, customers = { "rent", "wages", "travel", "supplies", "power" }, {}
for i = 0, 19 do customers[i + 1] = "owed by customer " .. 100 + i end
local accounts, names, journal, open_month, seed = {}, {}, {}, 0, 139

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function open_account(name, kind)
  accounts[name] = { kind = kind, opening = 0, debits = 0, credits = 0 }
  names[#names + 1] = name
end

local function balance(account) return account.opening + account.debits - account.credits end

local function money(cents)
  return format(cents < 0 and "(%d.%02d)" or "%d.%02d", floor(abs(cents) / 100), abs(cents) % 100)
end

local function check_posting(posting)
  local account = accounts[posting.account]
  if not account then error({ kind = "unknown", message = "no account " .. posting.account }) end
  local after = balance(account) + posting.amount
  if account.kind == "asset" and after < 0 then
    error({ kind = "overdrawn", message = posting.account .. " is short of " .. money(-after) })
  end
end

local function validate(entry)
  if entry.month ~= open_month then error({ kind = "closed", message = "its month is closed" }) end
  local difference = 0
  for _, posting in ipairs(entry.postings) do difference = difference + posting.amount end
  if difference ~= 0 then error({ kind = "unbalanced", message = "off by " .. money(difference) }) end
  for _, posting in ipairs(entry.postings) do check_posting(posting) end
end

local function post(entry)
  validate(entry)
  for _, posting in ipairs(entry.postings) do
    local account = accounts[posting.account]
    if posting.amount > 0 then
      account.debits = account.debits + posting.amount
    else
      account.credits = account.credits - posting.amount
    end
  end
  journal[#journal + 1] = entry
end

local function transfer(memo, from, to, amount)
  local postings = { { account = to, amount = amount }, { account = from, amount = -amount } }
  return { month = open_month, memo = memo, postings = postings }
end

local function next_entry(number)
  local amount = 500 + random(90000)
  local customer = customers[random(#customers) + 1]
  local choice = random(10)
  if choice < 3 then
    local tax = floor(amount / 5)
    local postings = {
      { account = customer, amount = amount + tax },
      { account = "sales", amount = -amount },
      { account = "tax", amount = -tax },
    }
    return { month = open_month, memo = "invoice " .. number, postings = postings }
  end
  if choice < 7 then return transfer("receipt " .. number, customer, "bank", amount) end
  if choice < 9 then return transfer("bill " .. number, "bank", costs[random(#costs) + 1], amount) end
  return transfer("tax payment " .. number, "bank", "tax", floor(amount / 2))
end

local function typed(entry)
  local slip, postings = random(40), entry.postings
  if slip == 0 then
    postings[1].amount = postings[1].amount + 9
  elseif slip == 1 then
    postings[#postings].account = postings[#postings].account .. "s"
  elseif slip == 2 then
    entry.month = entry.month - 1
  end
  return entry
end

local function statement()
  local rows = { format("month %d: %d entries", open_month + 1, #journal) }
  for _, name in ipairs(names) do
    local account = accounts[name]
    rows[#rows + 1] = format("%-22s%14s%14s%14s%14s", name,
      money(account.opening), money(account.debits), money(account.credits), money(balance(account)))
  end
  return rows
end

local function close_month()
  for _, name in ipairs(names) do
    local account = accounts[name]
    if account.kind == "income" or account.kind == "expense" then
      post(transfer("closing " .. name, name, "earnings", balance(account)))
    end
  end
  local total = 0
  for _, account in pairs(accounts) do total = total + balance(account) end
  assert(total == 0, "the books do not balance")
  local rows = statement()
  for _, account in pairs(accounts) do
    account.opening, account.debits, account.credits = balance(account), 0, 0
  end
  journal, open_month = {}, open_month + 1
  return rows
end

open_account("bank", "asset")
open_account("tax", "liability")
open_account("earnings", "equity")
open_account("sales", "income")
for _, name in ipairs(costs) do open_account(name, "expense") end
for _, name in ipairs(customers) do open_account(name, "asset") end
table.sort(names)
local refused, complaints, latest, printed = {}, {}, {}, 0
for month = 0, rounds - 1 do
  for number = month * 500, (month + 1) * 500 - 1 do
    local entry = typed(next_entry(number))
    local ok, e = pcall(post, entry)
    if not ok then
      refused[e.kind] = (refused[e.kind] or 0) + 1
      complaints[e.kind] = entry.memo .. ": " .. e.message
    end
  end
  latest = close_month()
  printed = printed + #concat(latest, "\n")
end
print(format("%d characters of statements, the last for %s", printed, concat(latest, "\n", 1, 4)))
local kinds = {}
for kind in pairs(refused) do kinds[#kinds + 1] = kind end
table.sort(kinds)
for _, kind in ipairs(kinds) do print(format("%d %s, such as %s", refused[kind], kind, complaints[kind])) end
