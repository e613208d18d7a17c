local rounds = 430

local sub, find, match, concat = string.sub, string.find, string.match, table.concat

local function finish(decoder)
  decoder.complete[#decoder.complete + 1] = decoder.request
  decoder.phase, decoder.request = "start line", nil
end

local function read_line(decoder, line)
  local phase = decoder.phase
  if phase == "start line" then
    local method, path = match(line, "^(%S+) (%S+) %S+$")
    decoder.request = { method = method, path = path, headers = {}, body = "" }
    decoder.phase = "headers"
  elseif phase == "headers" and line ~= "" then
    local name, value = match(line, "^([^:]*):%s*(.*%S)")
    decoder.request.headers[name:lower()] = value
  elseif phase == "headers" then
    local headers = decoder.request.headers
    if headers["transfer-encoding"] == "chunked" then
      decoder.phase = "chunk size"
    else
      decoder.phase, decoder.length = "body", tonumber(headers["content-length"] or "0")
    end
  elseif phase == "chunk size" then
    decoder.phase, decoder.length = line == "0" and "trailer" or "chunk", tonumber(line, 16)
  else
    finish(decoder)
  end
end

local function feed(decoder, packet)
  local buffer, at = decoder.buffer .. packet, 1
  while true do
    local phase, length = decoder.phase, decoder.length
    if phase == "body" then
      if #buffer - at + 1 < length then break end
      decoder.request.body = sub(buffer, at, at + length - 1)
      at = at + length
      finish(decoder)
    elseif phase == "chunk" then
      if #buffer - at + 1 < length + 2 then break end
      decoder.request.body = decoder.request.body .. sub(buffer, at, at + length - 1)
      at = at + length + 2
      decoder.phase = "chunk size"
    else
      local ending = find(buffer, "\r\n", at, true)
      if not ending then break end
      read_line(decoder, sub(buffer, at, ending - 1))
      at = ending + 2
    end
  end
  decoder.buffer = sub(buffer, at)
end

local function split_path(path)
  local segments = {}
  for segment in path:gmatch("/([^/]*)") do segments[#segments + 1] = segment end
  return segments
end

local function route(method, pattern, handler)
  return { method = method, segments = split_path(pattern), handler = handler }
end

local function parameters(candidate, segments)
  if #segments ~= #candidate.segments then return nil end
  local found = {}
  for i, wanted in ipairs(candidate.segments) do
    if sub(wanted, 1, 1) == ":" then
      found[sub(wanted, 2)] = segments[i]
    elseif wanted ~= segments[i] then
      return nil
    end
  end
  return found
end

local function response(status, body)
  return { status = status, body = body }
end

local routes = {
  route("GET", "/health", function() return response(200, "ok") end),
  route("GET", "/users/:user", function(_, found) return response(200, "user " .. found.user) end),
  route("GET", "/users/:user/orders/:order", function(_, found)
    return response(200, "order " .. found.order .. " of " .. found.user)
  end),
  route("POST", "/users/:user/notes", function(request) return response(201, request.body:upper()) end),
  route("PUT", "/files/:name", function(request, found)
    return response(201, found.name .. ": " .. #request.body .. " bytes")
  end),
}

local function respond(request)
  if sub(request.headers.authorization or "", 1, 7) ~= "Bearer " then return response(401, "who?") end
  local segments = split_path(request.path)
  for _, candidate in ipairs(routes) do
    local found = candidate.method == request.method and parameters(candidate, segments)
    if found then return candidate.handler(request, found) end
  end
  return response(404, "no " .. request.path)
end

local function write_request(n)
  local token = n % 13 == 0 and "" or "Authorization: Bearer token-" .. n % 97 .. "\r\n"
  local common = " HTTP/1.1\r\nHost: api.example.com\r\nUser-Agent: probe/1." .. n % 9
    .. "\r\nAccept-Encoding: gzip, br\r\n" .. token
  local choice = n % 5
  if choice == 0 then
    return "GET /users/" .. n .. common .. "\r\n"
  elseif choice == 1 then
    return "GET /users/" .. n % 50 .. "/orders/" .. n .. common .. "\r\n"
  elseif choice == 2 then
    local note = "remember to call customer " .. n
    return "POST /users/" .. n .. "/notes" .. common .. "Content-Length: " .. #note .. "\r\n\r\n" .. note
  elseif choice == 3 then
    local chunks = ("1a\r\nabcdefghijklmnopqrstuvwxyz\r\n"):rep(1 + n % 4)
    return "PUT /files/report-" .. n .. ".txt" .. common .. "Transfer-Encoding: chunked\r\n\r\n"
      .. chunks .. "0\r\n\r\n"
  end
  return "GET /" .. (n % 2 == 0 and "health" or "missing") .. common .. "\r\n"
end

local statuses, sent = {}, 0
for round = 0, rounds - 1 do
  local requests = {}
  for i = 0, 49 do requests[i + 1] = write_request(round * 50 + i) end
  local stream, packet_size = concat(requests), 40 + round * 37 % 200
  local decoder = { phase = "start line", length = 0, buffer = "", complete = {} }
  for at = 1, #stream, packet_size do feed(decoder, sub(stream, at, at + packet_size - 1)) end
  for _, request in ipairs(decoder.complete) do
    local reply = respond(request)
    statuses[reply.status] = (statuses[reply.status] or 0) + 1
    sent = sent + #reply.body
  end
end
print(sent)
local sorted = {}
for status in pairs(statuses) do sorted[#sorted + 1] = status end
table.sort(sorted)
for _, status in ipairs(sorted) do print(status .. " " .. statuses[status]) end
