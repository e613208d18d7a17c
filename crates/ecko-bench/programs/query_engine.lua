local rounds = 230

local cities = { "Amsterdam", "Antwerp", "Barcelona", "Berlin", "Copenhagen", "Dublin" }
local genres = { "history", "poetry", "science fiction", "travel", "cookery" }
local tables, none = { members = {}, books = {}, loans = {} }, {}
for i = 0, 79 do
  tables.members[i + 1] = { member_id = i, surname = "Member " .. i, city = cities[i * 7 % 6 + 1], age = 16 + i * 13 % 60 }
end
for i = 0, 119 do
  tables.books[i + 1] = { book_id = i, title = "Volume " .. i, genre = genres[i * i % 7 % 5 + 1], pages = 90 + i * 53 % 700 }
end
for i = 0, 599 do
  tables.loans[i + 1] = { member_id = i * 31 % 80, book_id = i * i % 113, day = i * 17 % 365, fine = i % 7 * 25 }
end

local function passes(row, test)
  local kind = test.kind
  if kind == "equals" then
    return row[test.column] == test.value
  elseif kind == "between" then
    local value = row[test.column]
    return value >= test.low and value <= test.high
  elseif kind == "prefix" then
    return row[test.column]:sub(1, #test.text) == test.text
  elseif kind == "not" then
    return not passes(row, test.test)
  end
  for _, inner in ipairs(test.tests) do
    if not passes(row, inner) then return false end
  end
  return true
end

local function aggregate(rows, how)
  if how.kind == "count" then return #rows end
  local column = how.column
  local result = rows[1][column]
  if how.kind == "total" then
    for i = 2, #rows do result = result + rows[i][column] end
  else
    for i = 2, #rows do result = math.max(result, rows[i][column]) end
  end
  return result
end

local function group_by(rows, column)
  local groups = {}
  for _, row in ipairs(rows) do
    local members = groups[row[column]]
    if members then members[#members + 1] = row else groups[row[column]] = { row } end
  end
  return groups
end

local function hash_join(left, right, column)
  local index, joined = group_by(right, column), {}
  for _, row in ipairs(left) do
    for _, other in ipairs(index[row[column]] or none) do
      local merged = {}
      for name, value in pairs(row) do merged[name] = value end
      for name, value in pairs(other) do merged[name] = value end
      joined[#joined + 1] = merged
    end
  end
  return joined
end

local function group(rows, column, outputs)
  local result = {}
  for value, members in pairs(group_by(rows, column)) do
    local row = { [column] = value }
    for name, how in pairs(outputs) do row[name] = aggregate(members, how) end
    result[#result + 1] = row
  end
  return result
end

local function project(row, columns)
  local kept = {}
  for _, column in ipairs(columns) do kept[column] = row[column] end
  return kept
end

local function execute(plan)
  local kind = plan.kind
  if kind == "scan" then return tables[plan.table] end
  local input, result = execute(plan.input), {}
  if kind == "where" then
    for _, row in ipairs(input) do
      if passes(row, plan.test) then result[#result + 1] = row end
    end
  elseif kind == "join" then
    return hash_join(input, execute(plan.right), plan.column)
  elseif kind == "group" then
    return group(input, plan.column, plan.outputs)
  elseif kind == "select" then
    for i, row in ipairs(input) do result[i] = project(row, plan.columns) end
  else
    local by, next_by = plan.by, plan.next_by
    table.sort(input, function(a, b)
      if a[by] ~= b[by] then return a[by] > b[by] end
      return a[next_by] < b[next_by]
    end)
    table.move(input, 1, plan.most, 1, result)
  end
  return result
end

local function scan(name) return { kind = "scan", table = name } end
local function where(input, test) return { kind = "where", input = input, test = test } end
local function join(input, right, column) return { kind = "join", input = input, right = right, column = column } end
local function grouped(input, column, outputs) return { kind = "group", input = input, column = column, outputs = outputs } end
local function top(input, most, by, next_by) return { kind = "top", input = input, most = most, by = by, next_by = next_by } end
local function between(column, low, high) return { kind = "between", column = column, low = low, high = high } end
local COUNT = { kind = "count" }

local function loans_in(first_day)
  return where(scan("loans"), between("day", first_day, first_day + 120))
end

local function popular_genres(day)
  local loans = join(loans_in(day), scan("books"), "book_id")
  local outputs = { loans = COUNT, longest = { kind = "largest", column = "pages" } }
  return top(grouped(loans, "genre", outputs), 3, "loans", "genre")
end

local function worst_debtors(day)
  local elsewhere = { kind = "not", test = { kind = "equals", column = "city", value = cities[day % 6 + 1] } }
  local adults = where(scan("members"), { kind = "every", tests = { between("age", 18, 70), elsewhere } })
  local fines = { kind = "select", input = join(loans_in(day), adults, "member_id"), columns = { "surname", "fine" } }
  return top(grouped(fines, "surname", { owed = { kind = "total", column = "fine" } }), 3, "owed", "surname")
end

local function reading_by_city(day)
  local members = where(scan("members"), { kind = "not", test = { kind = "prefix", column = "city", text = "B" } })
  local loans = join(join(loans_in(day), members, "member_id"), scan("books"), "book_id")
  local outputs = { loans = COUNT, pages = { kind = "total", column = "pages" } }
  return top(grouped(loans, "city", outputs), 3, "pages", "city")
end

local function show(row)
  local cells = {}
  for column, value in pairs(row) do cells[#cells + 1] = column .. "=" .. value end
  table.sort(cells)
  return table.concat(cells, ", ")
end

local size, answers = 0, {}
for round = 0, rounds - 1 do
  answers = {}
  for _, query in ipairs({ popular_genres, worst_debtors, reading_by_city }) do
    for _, row in ipairs(execute(query(round * 7 % 240))) do answers[#answers + 1] = show(row) end
  end
  for _, answer in ipairs(answers) do size = size + #answer end
end
print(size)
print(table.concat(answers, "\n"))
