local rounds = 78

local capacity = 500
local sections = { "world-news", "business", "technology", "science", "culture", "travel" }
local languages = { "en-GB", "en-GB", "en-GB", "de-DE", "pt-BR" }

local nodes, size, newest, oldest = {}, 0, nil, nil
local stats = { hits = 0, misses = 0, expired = 0, evicted = 0, purged = 0 }
local seed = 53

local function random(below)
  seed = seed * 48271 % 2147483647
  return seed % below
end

local function unlink(node)
  if node.newer then node.newer.older = node.older else newest = node.older end
  if node.older then node.older.newer = node.newer else oldest = node.newer end
end

local function link_as_newest(node)
  node.newer, node.older = false, newest
  if newest then newest.newer = node else oldest = node end
  newest = node
end

local function forget(node)
  unlink(node)
  nodes[node.key] = nil
  size = size - 1
end

local function lookup(key, now)
  local node = nodes[key]
  if not node then return nil end
  if node.page.expires <= now then
    stats.expired = stats.expired + 1
    forget(node)
    return nil
  end
  if node ~= newest then
    unlink(node)
    link_as_newest(node)
  end
  return node.page
end

local function store(key, page)
  if size >= capacity then
    stats.evicted = stats.evicted + 1
    forget(oldest)
  end
  local node = { key = key, page = page, newer = false, older = false }
  nodes[key] = node
  size = size + 1
  link_as_newest(node)
end

local function fetch(key, now, make)
  local page = lookup(key, now)
  if page then
    stats.hits = stats.hits + 1
    return page
  end
  stats.misses = stats.misses + 1
  page = make()
  store(key, page)
  return page
end

local function purge(section)
  for _, node in pairs(nodes) do
    if node.page.section == section then
      forget(node)
      stats.purged = stats.purged + 1
    end
  end
end

local function render(section, article, language, now)
  local body = "<html lang=" .. language .. "><h1>" .. section:upper() .. ": story " .. article
    .. "</h1><p>As of " .. now .. "</p></html>"
  return { body = body, section = section, expires = now + (section == "world-news" and 400 or 5000) }
end

local function next_request()
  local section = sections[random(#sections) + 1]
  if random(2000) == 0 then return { kind = "purge", section = section } end
  return {
    kind = "get",
    section = section,
    article = random(1 + random(1 + random(200))),
    language = languages[random(#languages) + 1],
  }
end

local sent = 0
for now = 0, rounds * 1000 - 1 do
  local request = next_request()
  if request.kind == "get" then
    local section, article, language = request.section, request.article, request.language
    local url = "https://news.example.com/" .. section .. "/articles/" .. article .. "?lang=" .. language
    sent = sent + #fetch(url, now, function() return render(section, article, language, now) end).body
  else
    purge(request.section)
  end
end
print(("%d hits, %d misses, %d bytes"):format(stats.hits, stats.misses, sent))
print(("%d expired, %d evicted, %d purged, %d kept"):format(stats.expired, stats.evicted, stats.purged, size))
print(newest.key .. " " .. oldest.key)
