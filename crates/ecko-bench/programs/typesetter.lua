local rounds = 50

local floor, format, rep, concat = math.floor, string.format, string.rep, table.concat
local page_height = 32
local syllables = { "a", "in", "on", "the", "ter", "com", "pro", "ing", "ly", "ment", "tion", "stra", "ver", "sh" }
local raggedness, seed = 0, 163

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function center(text, width)
  local left = floor((width - #text) / 2)
  return rep(" ", left) .. text .. rep(" ", width - #text - left)
end

local function next_word()
  local parts = {}
  for i = 1, 1 + random(3) do parts[i] = syllables[random(#syllables) + 1] end
  return concat(parts)
end

local function add_sentence(words, vocabulary)
  local first = #words + 1
  for _ = 1, 4 + random(14) do words[#words + 1] = vocabulary[random(#vocabulary) + 1] end
  words[first] = words[first]:sub(1, 1):upper() .. words[first]:sub(2)
  words[#words] = words[#words] .. "."
end

local function next_block(vocabulary)
  local choice, words = random(10), {}
  if choice == 0 then
    add_sentence(words, vocabulary)
    return { kind = "heading", title = concat(words, " ", 1, 3) }
  end
  for _ = 0, random(9) do add_sentence(words, vocabulary) end
  return { kind = choice == 1 and "quotation" or "paragraph", words = words }
end

-- Gives the least cost and its spans. `cost_of` gives nil for a span that is too long.
local function cheapest_layout(size, cost_of)
  local costs, firsts = { [0] = 0 }, {}
  for last = 1, size do
    local least, from = costs[last - 1] + cost_of(last, last), last
    for first = last - 1, 1, -1 do
      local cost = cost_of(first, last)
      if not cost then break end
      local total = costs[first - 1] + cost
      if total < least then least, from = total, first end
    end
    costs[last], firsts[last] = least, from
  end
  local spans, last = {}, size
  while last > 0 do
    table.insert(spans, 1, { first = firsts[last], last = last })
    last = firsts[last] - 1
  end
  return costs[size], spans
end

local function justified(words, span, width, from_left)
  local gaps, spaces = span.last - span.first, width
  for i = span.first, span.last do spaces = spaces - #words[i] end
  local parts = { words[span.first] }
  for gap = 1, gaps do
    local rank = from_left and gap or gaps + 1 - gap
    local extra = rank <= spaces % gaps and 1 or 0
    parts[#parts + 1] = rep(" ", floor(spaces / gaps) + extra)
    parts[#parts + 1] = words[span.first + gap]
  end
  return concat(parts)
end

local function set_paragraph(galley, words, width, margin)
  local offsets = { [0] = 0 }
  for i, word in ipairs(words) do offsets[i] = offsets[i - 1] + #word + 1 end
  local cost, spans = cheapest_layout(#words, function(first, last)
    local slack = width - (offsets[last] - offsets[first - 1] - 1)
    if slack < 0 then return nil end
    return last == #words and 0 or slack * slack
  end)
  raggedness = raggedness + cost
  for number, span in ipairs(spans) do
    local left = #spans - number
    local text = left == 0 and concat(words, " ", span.first, span.last)
      or justified(words, span, width, number % 2 == 1)
    local strands = left == 1 or number == 1 and left > 0
    galley[#galley + 1] = { text = margin .. text, penalty = strands and 50 or 0 }
  end
  galley[#galley + 1] = { text = "", penalty = 0 }
end

local function set_block(galley, block, width)
  if block.kind == "heading" then
    galley[#galley + 1] = { text = center(block.title:upper(), width), penalty = 1000 }
    galley[#galley + 1] = { text = "", penalty = 1000 }
  elseif block.kind == "paragraph" then
    set_paragraph(galley, block.words, width, "")
  else
    set_paragraph(galley, block.words, width - 8, "    ")
  end
end

local function break_pages(galley)
  return cheapest_layout(#galley, function(first, last)
    local slack = page_height - (last - first + 1)
    if slack < 0 then return nil end
    return last == #galley and 0 or slack * slack + galley[last].penalty
  end)
end

local function render_page(galley, span, number, width)
  local page = {}
  for i = span.first, span.last do page[#page + 1] = galley[i].text end
  for i = #page + 1, page_height do page[i] = "" end
  page[#page + 1] = center(format("- %d -", number), width)
  return page
end

local vocabulary = {}
for i = 1, 500 do vocabulary[i] = next_word() end
local line_count, page_count, page_cost, digest, sample = 0, 0, 0, 0, {}
for chapter = 0, rounds - 1 do
  local width, galley = 48 + chapter % 5 * 6, {}
  for _ = 1, 40 do set_block(galley, next_block(vocabulary), width) end
  local cost, spans = break_pages(galley)
  line_count, page_cost = line_count + #galley, page_cost + cost
  for _, span in ipairs(spans) do
    page_count = page_count + 1
    local page = render_page(galley, span, page_count, width)
    for _, text in ipairs(page) do
      digest = (digest * 31 + #text + (text:find("  ", 1, true) or 0) - 1) % 1000000007
    end
    if span.first == 1 then sample = page end
  end
end
print(format("%d lines with a raggedness of %d", line_count, raggedness))
print(format("%d pages at a cost of %d, digest %d", page_count, page_cost, digest))
for i = 1, 3 do print("|" .. sample[i] .. "|") end
