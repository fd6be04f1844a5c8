-- Apply each stream's edit, whole or not at all, if the stream is still as its writer last saw it.
--
-- ARGV[1]  the writer's token
-- ARGV[2]  msgpack: a list of edits, each {main key, version, receipt check, commands}.
--          The version is the head's first 16 bytes, or "" for a stream that must not exist.
--          The receipt check is {} or {key, key, id, id, ...}. Every key is also in KEYS.
-- Returns  for each edit: 1 if applied, 0 if the stream has moved on or it is another writer's
--          turn, or {id, receipt, id, receipt, ...} for the writes that were applied before.
--
-- There is no shebang on purpose. Without one, a full Redis refuses the script at its first write
-- unless that write frees memory, and never part-way through. So deleting still works.

local function stored_receipts(check)
  local found = {}
  for i = 3, #check do
    local receipt = redis.call('HGET', check[1], check[i]) or redis.call('HGET', check[2], check[i])
    if receipt then
      found[#found + 1] = check[i]
      found[#found + 1] = receipt
    end
  end
  return found
end

local function must_wait(turn)
  local now = redis.call('TIME')
  local token, deadline = cmsgpack.unpack(turn)
  return token ~= ARGV[1] and now[1] + now[2] / 1e6 < deadline
end

local function apply(main, version, check, commands)
  if #check > 0 then
    local found = stored_receipts(check)
    if #found > 0 then return found end
  end
  local head, turn = unpack(redis.call('HMGET', main, 'head', 'turn'))
  if string.sub(head or '', 1, 16) ~= version or (turn and must_wait(turn)) then return 0 end
  for _, command in ipairs(commands) do redis.call(unpack(command)) end
  if turn then redis.call('HDEL', main, 'turn') end
  return 1
end

local verdicts = {}
for i, edit in ipairs(cmsgpack.unpack(ARGV[2])) do verdicts[i] = apply(unpack(edit)) end
return verdicts
