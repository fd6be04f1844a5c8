-- Read streams, each as of one moment.
--
-- KEYS     each stream's main key, then its tail
-- ARGV[1]  the reader's token
-- ARGV[2]  seconds for which to claim the next turn at writing, or 0. A writer that keeps losing
--          the race claims a turn, so that a slow write is not starved by many quick ones.
-- Returns  for each stream {head, config, state, tail, meter, levels}, or {} if it does not exist

local seconds = tonumber(ARGV[2])

local function claim(main, turn)
  local time = redis.call('TIME')
  local now = time[1] + time[2] / 1e6
  if not turn or select(2, cmsgpack.unpack(turn)) < now then
    redis.call('HSET', main, 'turn', cmsgpack.pack(ARGV[1], now + seconds))
  end
end

local streams = {}
for i = 1, #KEYS, 2 do
  local fields = redis.call('HMGET', KEYS[i], 'head', 'config', 'state', 'turn', 'meter', 'levels')
  if fields[1] then
    if seconds > 0 then claim(KEYS[i], fields[4]) end
    fields[4] = redis.call('GET', KEYS[i + 1]) or ''
    fields[5], fields[6] = fields[5] or '', fields[6] or ''
    streams[#streams + 1] = fields
  else
    streams[#streams + 1] = {}
  end
end
return streams
