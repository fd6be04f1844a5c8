-- Store a snapshot, or delete one.
--
-- KEYS     the hash of descriptions, the index, and the snapshot's file
-- ARGV     its id and its stream's name; to store it, also the limit, its description and its file
-- Returns  1, or 0 if there is no room for it

local all, own = '\0' .. ARGV[1], ARGV[2] .. '\0' .. ARGV[1]
if #ARGV == 2 then
  redis.call('UNLINK', KEYS[3])
  redis.call('HDEL', KEYS[1], ARGV[1])
  redis.call('ZREM', KEYS[2], all, own)
elseif redis.call('HEXISTS', KEYS[1], ARGV[1]) == 0 then
  if redis.call('HLEN', KEYS[1]) >= tonumber(ARGV[3]) then return 0 end
  redis.call('SET', KEYS[3], ARGV[5])
  redis.call('HSET', KEYS[1], ARGV[1], ARGV[4])
  redis.call('ZADD', KEYS[2], 0, all, 0, own)
end
return 1
