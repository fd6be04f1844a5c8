-- Read a stream's tail and the blocks that hold a range of its rows, as of one moment.
--
-- KEYS     the stream's main key, tail and blocks
-- ARGV     first index, most rows, earliest time, latest time, rows in a block
-- Returns  {head, config, tail, blocks}, or {} if the stream does not exist

local head, config = unpack(redis.call('HMGET', KEYS[1], 'head', 'config'))
if not head then return {} end

local blocks = {}
local oldest = redis.call('ZRANGE', KEYS[3], 0, 0)[1]
if oldest then
  -- A block opens with its first index, and its score is the time of its last row.
  local size = tonumber(ARGV[5])
  local by_index = math.floor((ARGV[1] - struct.unpack('>I8', oldest)) / size)
  local first = math.max(by_index, redis.call('ZCOUNT', KEYS[3], '-inf', '(' .. ARGV[3]))
  local last = math.min(
    first + math.ceil(ARGV[2] / size) + 2,
    redis.call('ZCOUNT', KEYS[3], '-inf', ARGV[4])
  )
  if first <= last then blocks = redis.call('ZRANGE', KEYS[3], first, last) end
end
return {head, config, redis.call('GET', KEYS[2]) or '', blocks}
