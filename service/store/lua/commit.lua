-- Apply each stream's edit, whole or not at all, if the stream is still as its writer last saw it.
--
-- KEYS     each stream's main key and tail; then every other key that is used
-- ARGV[1]  the writer's token
-- ARGV[2]  msgpack: one list, with five items an edit: version, head, tail entry, meter, and false
--          or {receipt check, commands}. What is "" is not written.
--          The version is the head's first 16 bytes, or "" for a stream that must not exist.
--          The receipt check is {} or {key, key, id, id, ...}.
-- Returns  for each edit: 1 if applied, 0 if the stream has moved on or it is another writer's
--          turn, or {id, receipt, id, receipt, ...} for the writes that were applied before.
--
-- There is no shebang on purpose. Without one, a full Redis refuses the script at its first write
-- unless that write frees memory, and never part-way through. So deleting still works.

local call, sub = redis.call, string.sub

local function stored_receipts(check)
  local found = {}
  for i = 3, #check do
    local receipt = call('HGET', check[1], check[i]) or call('HGET', check[2], check[i])
    if receipt then
      found[#found + 1] = check[i]
      found[#found + 1] = receipt
    end
  end
  return found
end

local function must_wait(turn)
  local now = call('TIME')
  local token, deadline = cmsgpack.unpack(turn)
  return token ~= ARGV[1] and now[1] + now[2] / 1e6 < deadline
end

local function apply(main, tail, version, head, entry, meter, rest)
  if rest and #rest[1] > 0 then
    local found = stored_receipts(rest[1])
    if #found > 0 then return found end
  end
  local stored = call('HMGET', main, 'head', 'turn')
  local turn = stored[2]
  if sub(stored[1] or '', 1, 16) ~= version or (turn and must_wait(turn)) then return 0 end
  if rest then
    for _, command in ipairs(rest[2]) do call(unpack(command)) end
  end
  if entry ~= '' then call('APPEND', tail, entry) end
  if meter ~= '' then
    call('HSET', main, 'head', head, 'meter', meter)
  elseif head ~= '' then
    call('HSET', main, 'head', head)
  end
  if turn then call('HDEL', main, 'turn') end
  return 1
end

local items, verdicts = cmsgpack.unpack(ARGV[2]), {}
for i = 1, #items / 5 do
  verdicts[i] = apply(KEYS[2 * i - 1], KEYS[2 * i], unpack(items, 5 * i - 4, 5 * i))
end
return verdicts
