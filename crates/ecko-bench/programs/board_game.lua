local rounds = 42

local abs = math.abs
local width, height, victory = 7, 6, 10000
local centre_first = { 3, 2, 4, 1, 5, 0, 6 }
local directions = { { 1, 0 }, { 0, 1 }, { 1, 1 }, { 1, -1 } }
local searched, seed = 0, 113

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function opponent(disc)
  return disc == "R" and "Y" or "R"
end

local function disc_at(board, column, row)
  if column < 0 or column >= width or row < 0 or row >= height then return "." end
  return board.cells[column * height + row + 1]
end

local function play(board, column)
  local row = board.heights[column + 1]
  board.cells[column * height + row + 1] = board.turn
  board.heights[column + 1] = row + 1
  board.turn, board.moves = opponent(board.turn), board.moves + 1
end

local function take_back(board, column)
  local row = board.heights[column + 1] - 1
  board.cells[column * height + row + 1] = "."
  board.heights[column + 1] = row
  board.turn, board.moves = opponent(board.turn), board.moves - 1
end

local function run_length(board, column, dx, dy)
  local row, length = board.heights[column + 1], 0
  while disc_at(board, column + dx * (length + 1), row + dy * (length + 1)) == board.turn do length = length + 1 end
  return length
end

local function worth(board, column)
  local total = 3 - abs(column - 3)
  for _, direction in ipairs(directions) do
    local dx, dy = direction[1], direction[2]
    local length = 1 + run_length(board, column, dx, dy) + run_length(board, column, -dx, -dy)
    if length >= 4 then return victory end
    total = total + length * length
  end
  return total
end

-- The best score, and the column that gives it.
local function search(board, depth, alpha, beta)
  searched = searched + 1
  local best_score, best_column = 0, nil
  for _, column in ipairs(centre_first) do
    if board.heights[column + 1] < height then
      local score = worth(board, column)
      if score == victory then return victory + depth, column end
      if depth > 0 then
        play(board, column)
        score = score - search(board, depth - 1, score - beta, score - alpha)
        take_back(board, column)
      end
      if not best_column or score > best_score then best_score, best_column = score, column end
      if score > alpha then alpha = score end
      if alpha >= beta then break end
    end
  end
  return best_score, best_column
end

local function draw(board)
  local rows = {}
  for row = height - 1, 0, -1 do
    local marks = {}
    for column = 0, width - 1 do marks[column + 1] = disc_at(board, column, row) end
    rows[#rows + 1] = table.concat(marks, " ")
  end
  return table.concat(rows, "\n")
end

local board

-- The winner, or nil for a draw.
local function play_game()
  board = { cells = {}, heights = {}, turn = "R", moves = 0 }
  for i = 1, width * height do board.cells[i] = "." end
  for i = 1, width do board.heights[i] = 0 end
  while board.moves < width * height do
    local _, column
    if board.moves < 4 then
      column = random(width)
    else
      _, column = search(board, board.turn == "R" and 3 or 2, -2 * victory, 2 * victory)
    end
    local wins = worth(board, column) == victory
    play(board, column)
    if wins then return opponent(board.turn) end
  end
end

local red, yellow, drawn, played = 0, 0, 0, 0
for _ = 1, rounds do
  local winner = play_game()
  if winner then
    if winner == "R" then red = red + 1 else yellow = yellow + 1 end
    played = played + board.moves
  else
    drawn = drawn + 1
  end
end
local summary = "%d to red and %d to yellow in %d moves, %d drawn, %d positions"
print(summary:format(red, yellow, played, drawn, searched))
print(draw(board))
