-- KEYS     streams' main keys
-- Returns  {head, config} for each, with nil for both if it does not exist

local streams = {}
for i, main in ipairs(KEYS) do streams[i] = redis.call('HMGET', main, 'head', 'config') end
return streams
