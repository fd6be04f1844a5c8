-- Every change to a job, so that a cancel, a worker and a rival worker always agree.
--
-- KEYS     the job's record; its files; the ids of all jobs; the ids of those not yet ended
-- ARGV     the action, the job's id, the time, seconds to keep an ended job, then the action's own
-- Returns  0 if the job is not in a state for the action; for `start`, else the attempt's number

local record, files, all, open = unpack(KEYS)
local action, id, now, keep = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local status, attempt = unpack(redis.call('HMGET', record, 'status', 'attempt'))
local is_open = status == 'queued' or status == 'running'

local function finish(how)
  -- The first write frees memory, so that a full Redis can still cancel a job or fail one.
  redis.call('HDEL', files, 'input')
  redis.call('HSET', record, 'status', how, 'finished_at', now)
  redis.call('ZREM', open, id)
  redis.call('ZADD', all, now + keep, id)
  redis.call('EXPIRE', record, keep)
  redis.call('EXPIRE', files, keep)
  return 1
end

if action == 'add' then -- kind, input, the most jobs that may be open
  if redis.call('ZCARD', open) >= tonumber(ARGV[7]) then return 0 end
  redis.call('HSET', files, 'input', ARGV[6])
  redis.call('HSET', record, 'kind', ARGV[5], 'status', 'queued', 'created_at', now)
  redis.call('ZADD', all, 'inf', id)
  redis.call('ZADD', open, 0, id)
  return 1
elseif action == 'delete' then
  if is_open then return finish('cancelled') end
  redis.call('ZREM', all, id)
  return redis.call('UNLINK', record, files)
elseif not is_open then
  return 0
elseif action == 'start' then
  redis.call('HSET', record, 'status', 'running', 'started_at', now, 'progress', 0)
  redis.call('HINCRBY', record, 'lives', 1)
  return redis.call('HINCRBY', record, 'attempt', 1)
elseif attempt ~= ARGV[5] or status ~= 'running' then -- the rest are for one attempt alone
  return 0
elseif action == 'note' then -- a field and its value, or nothing
  if ARGV[6] then redis.call('HSET', record, ARGV[6], ARGV[7]) end
  return 1
elseif action == 'release' then
  redis.call('HSET', record, 'status', 'queued', 'progress', 0)
  redis.call('HINCRBY', record, 'lives', -1)
  return 1
elseif action == 'fail' then -- the reason
  finish('failed')
  redis.call('HSET', record, 'error', ARGV[6])
  return 1
end
-- succeed: whether the diagnostics passed, then each file's name and bytes
redis.call('HSET', files, unpack(ARGV, 7))
redis.call('HSET', record, 'ok', ARGV[6], 'progress', 1)
return finish('succeeded')
