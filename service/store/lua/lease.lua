-- Take, keep or give up the right to do some work that only one process may do.
--
-- KEYS     the lease
-- ARGV     the caller's token; milliseconds to hold it for, or 0 to give it up
-- Returns  1 if the caller holds it

local holder = redis.call('GET', KEYS[1])
if holder and holder ~= ARGV[1] then return 0 end
if ARGV[2] == '0' then
  redis.call('DEL', KEYS[1])
  return 0
end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1
