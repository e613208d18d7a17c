local rounds = 250

local sub, find, gsub, format, concat = string.sub, string.find, string.gsub, string.format, table.concat
local entities = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["'"] = "&#39;" }

local function escape_html(text)
  return (gsub(text, "[&<>\"']", entities))
end

local parse_inline

local function parse_span(text, at)
  local mark = sub(text, at, at + 1) == "**" and "**" or sub(text, at, at)
  local start = at + #mark
  local stop = find(text, mark == "[" and "](" or mark, start, true)
  if not stop then return nil end
  local inside = sub(text, start, stop - 1)
  if mark == "`" then
    return { kind = "code", text = inside }, stop + 1
  elseif mark == "**" then
    return { kind = "strong", inside = parse_inline(inside) }, stop + 2
  elseif mark == "[" then
    local last = find(text, ")", stop, true) or #text + 1
    return { kind = "link", inside = parse_inline(inside), target = sub(text, stop + 2, last - 1) }, last + 1
  end
  return { kind = "emphasis", inside = parse_inline(inside) }, stop + 1
end

function parse_inline(text)
  local spans, from, at = {}, 1, find(text, "[`*_[]")
  while at do
    local span, after = parse_span(text, at)
    if span then
      if at > from then spans[#spans + 1] = { kind = "plain", text = sub(text, from, at - 1) } end
      spans[#spans + 1] = span
      from = after
    end
    at = find(text, "[`*_[]", after or at + 1)
  end
  if from <= #text then spans[#spans + 1] = { kind = "plain", text = sub(text, from) } end
  return spans
end

local function parse_blocks(rows)
  local blocks, at = {}, 1
  local function take_while(belongs)
    local taken = {}
    while rows[at] and belongs(rows[at]) do
      taken[#taken + 1] = rows[at]
      at = at + 1
    end
    return taken
  end
  while rows[at] do
    local row = rows[at]
    if row == "" then
      at = at + 1
    elseif sub(row, 1, 1) == "#" then
      local marks, title = row:match("^(#+)%s*(.*%S)")
      blocks[#blocks + 1] = { kind = "heading", level = #marks, title = title }
      at = at + 1
    elseif sub(row, 1, 3) == "```" then
      at = at + 1
      local code = take_while(function(line) return line ~= "```" end)
      blocks[#blocks + 1] = { kind = "listing", language = sub(row, 4), lines = code }
      at = at + 1
    elseif sub(row, 1, 2) == "- " then
      local items = take_while(function(line) return sub(line, 1, 2) == "- " end)
      for i, item in ipairs(items) do items[i] = parse_inline(sub(item, 3)) end
      blocks[#blocks + 1] = { kind = "bullets", items = items }
    elseif sub(row, 1, 1) == ">" then
      local quoted = take_while(function(line) return sub(line, 1, 1) == ">" end)
      for i, line in ipairs(quoted) do quoted[i] = sub(line, 3) end
      blocks[#blocks + 1] = { kind = "quote", blocks = parse_blocks(quoted) }
    else
      local text = concat(take_while(function(line) return line ~= "" end), " ")
      blocks[#blocks + 1] = { kind = "paragraph", inside = parse_inline(text) }
    end
  end
  return blocks
end

local function anchor(title)
  return (gsub(title:lower(), " ", "-"))
end

local function render_spans(spans)
  local parts = {}
  for i, span in ipairs(spans) do
    local kind = span.kind
    if kind == "plain" then
      parts[i] = escape_html(span.text)
    elseif kind == "code" then
      parts[i] = "<code>" .. escape_html(span.text) .. "</code>"
    elseif kind == "strong" then
      parts[i] = "<strong>" .. render_spans(span.inside) .. "</strong>"
    elseif kind == "emphasis" then
      parts[i] = "<em>" .. render_spans(span.inside) .. "</em>"
    else
      parts[i] = '<a href="' .. escape_html(span.target) .. '">' .. render_spans(span.inside) .. "</a>"
    end
  end
  return concat(parts)
end

local function render_block(block)
  local kind, parts = block.kind, {}
  if kind == "heading" then
    return format('<h%d id="%s">%s</h%d>', block.level, anchor(block.title), escape_html(block.title), block.level)
  elseif kind == "paragraph" then
    return "<p>" .. render_spans(block.inside) .. "</p>"
  elseif kind == "bullets" then
    for i, item in ipairs(block.items) do parts[i] = "<li>" .. render_spans(item) .. "</li>" end
    return "<ul>" .. concat(parts) .. "</ul>"
  elseif kind == "quote" then
    for i, inner in ipairs(block.blocks) do parts[i] = render_block(inner) end
    return "<blockquote>" .. concat(parts) .. "</blockquote>"
  end
  return '<pre class="' .. block.language .. '">' .. escape_html(concat(block.lines, "\n")) .. "</pre>"
end

local function contents(blocks)
  local items = {}
  for _, block in ipairs(blocks) do
    if block.kind == "heading" and block.level <= 2 then
      local inside = { { kind = "plain", text = block.title } }
      items[#items + 1] = { { kind = "link", inside = inside, target = "#" .. anchor(block.title) } }
    end
  end
  return { kind = "bullets", items = items }
end

local function chapter(n)
  return format(
    [[
## Release notes for version %d

This release makes **start-up _much_ faster** on machines with < %d cores, and
the `--jobs` option now reads [the **shared** settings](https://example.org/docs?page=%d&v=2).
A lone * is left as it is.

- Fixed a crash in `parse(<input>)`, reported in [ticket %d](/tickets/%d)
- Logs are *rotated* after %d days
- Search & replace keeps the selection

> ### Before you upgrade
> Back up the _whole_ data folder.
>
> - Stop the **server** first

```sh
tool migrate --to %d < backup.sql && tool start
```]],
    n, n % 7 + 2, n, n * 3, n * 3, n % 30, n
  )
end

local size, html = 0, ""
for round = 0, rounds - 1 do
  local chapters, rows = {}, {}
  for i = 0, 9 do chapters[i + 1] = chapter(round * 10 + i) end
  for row in (concat(chapters, "\n\n") .. "\n"):gmatch("([^\n]*)\n") do rows[#rows + 1] = row end
  local blocks = parse_blocks(rows)
  local parts = { render_block(contents(blocks)) }
  for i, block in ipairs(blocks) do parts[i + 1] = render_block(block) end
  html = concat(parts, "\n")
  size = size + #html
end
print(size)
print(sub(html, -800))
