local rounds = 6

local floor, insert, concat = math.floor, table.insert, table.concat
local seed = 131

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function shuffled(items)
  local result = {}
  for i = 1, #items do insert(result, random(i) + 1, items[i]) end
  return result
end

local function contains(items, item)
  for i = 1, #items do
    if items[i] == item then return true end
  end
  return false
end

local units, peers, squares = {}, {}, {}
for n = 0, 8 do
  local row, column, box, corner = {}, {}, {}, floor(n / 3) * 27 + n % 3 * 3
  for i = 0, 8 do
    row[i + 1] = n * 9 + i + 1
    column[i + 1] = i * 9 + n + 1
    box[i + 1] = corner + floor(i / 3) * 9 + i % 3 + 1
  end
  units[n + 1], units[n + 10], units[n + 19] = row, column, box
end
for square = 1, 81 do
  local others, seen = {}, { [square] = true }
  for _, unit in ipairs(units) do
    if contains(unit, square) then
      for _, other in ipairs(unit) do
        if not seen[other] then others[#others + 1], seen[other] = other, true end
      end
    end
  end
  squares[square], peers[square] = square, others
end

-- Adds the digits that have only one place left in some unit. False if one has none.
local function add_forced_moves(grid, moves)
  for _, unit in ipairs(units) do
    local places, home = { 0, 0, 0, 0, 0, 0, 0, 0, 0 }, { 0, 0, 0, 0, 0, 0, 0, 0, 0 }
    for _, square in ipairs(unit) do
      local candidates = grid[square]
      for i = 1, #candidates do
        local digit = candidates[i]
        places[digit] = places[digit] + 1
        home[digit] = square
      end
    end
    for digit = 1, 9 do
      if places[digit] == 0 then return false end
      if places[digit] == 1 and #grid[home[digit]] > 1 then
        moves[#moves + 1] = { square = home[digit], digit = digit }
      end
    end
  end
  return true
end

-- Grids share their lists of candidates, so a list is replaced and never changed.
local function propagate(before, pending)
  local grid = {}
  for square = 1, 81 do grid[square] = before[square] end
  while #pending > 0 do
    local move = pending[#pending]
    pending[#pending] = nil
    local square, digit = move.square, move.digit
    if not contains(grid[square], digit) then return nil end
    grid[square] = { digit }
    for _, peer in ipairs(peers[square]) do
      local candidates = grid[peer]
      if contains(candidates, digit) then
        local left, count = {}, 0
        for i = 1, #candidates do
          if candidates[i] ~= digit then
            count = count + 1
            left[count] = candidates[i]
          end
        end
        if count == 0 then return nil end
        if count == 1 then pending[#pending + 1] = { square = peer, digit = left[1] } end
        grid[peer] = left
      end
    end
    if #pending == 0 and not add_forced_moves(grid, pending) then return nil end
  end
  return grid
end

local function tightest_square(grid)
  local best, fewest = nil, 10
  for square = 1, 81 do
    local count = #grid[square]
    if count > 1 and count < fewest then best, fewest = square, count end
  end
  return best
end

local function solve(puzzle, wanted)
  local solutions, guesses = {}, 0
  local function search(before, moves)
    local grid = propagate(before, moves)
    if not grid then return end
    local square = tightest_square(grid)
    if not square then
      local solution = {}
      for i = 1, 81 do solution[i] = grid[i][1] end
      solutions[#solutions + 1] = solution
      return
    end
    for _, digit in ipairs(shuffled(grid[square])) do
      guesses = guesses + 1
      search(grid, { { square = square, digit = digit } })
      if #solutions == wanted then break end
    end
  end
  local open, clues, digits = {}, {}, { 1, 2, 3, 4, 5, 6, 7, 8, 9 }
  for square = 1, 81 do
    open[square] = digits
    if puzzle[square] ~= 0 then clues[#clues + 1] = { square = square, digit = puzzle[square] } end
  end
  search(open, clues)
  return solutions, guesses
end

local function set_puzzle(solution)
  local puzzle = {}
  for square = 1, 81 do puzzle[square] = solution[square] end
  for _, square in ipairs(shuffled(squares)) do
    puzzle[square] = 0
    if #solve(puzzle, 2) ~= 1 then puzzle[square] = solution[square] end
  end
  return puzzle
end

local function show(puzzle)
  return (concat(puzzle):gsub("0", "."))
end

local blank = {}
for square = 1, 81 do blank[square] = 0 end
local clues, guesses, most, hardest = 0, 0, -1, ""
for _ = 1, rounds do
  local solution = solve(blank, 1)[1]
  local puzzle = set_puzzle(solution)
  local solutions, taken = solve(puzzle, 2)
  assert(#solutions == 1 and concat(solutions[1]) == concat(solution), "the puzzle has another solution")
  for _, digit in ipairs(puzzle) do
    if digit ~= 0 then clues = clues + 1 end
  end
  guesses = guesses + taken
  if taken > most then most, hardest = taken, show(puzzle) end
end
print(("%d puzzles with %d clues took %d guesses, and the hardest %d:"):format(rounds, clues, guesses, most))
print(hardest)
