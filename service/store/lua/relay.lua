-- Copy changes from one shard's outbox to the feed, each once however many relays race.
--
-- KEYS     the feed; the hash of the last outbox id that was relayed from each shard
-- ARGV     shard, changes to keep, then an outbox id and a change for each entry, in order

local function is_after(id, other)
  local time, sequence = string.match(id, '(%d+)-(%d+)')
  local other_time, other_sequence = string.match(other, '(%d+)-(%d+)')
  if time ~= other_time then return tonumber(time) > tonumber(other_time) end
  return tonumber(sequence) > tonumber(other_sequence)
end

local last = redis.call('HGET', KEYS[2], ARGV[1]) or '0-0'
for i = 3, #ARGV, 2 do
  if is_after(ARGV[i], last) then
    -- Ids count up by one, so a reader can tell that it has missed nothing.
    redis.call('XADD', KEYS[1], 'MAXLEN', ARGV[2], '0-*', 'change', ARGV[i + 1])
    last = ARGV[i]
  end
end
redis.call('HSET', KEYS[2], ARGV[1], last)
