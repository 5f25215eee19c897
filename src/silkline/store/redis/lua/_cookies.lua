-- Changes to the cookies. Each has a version, so that a worker is told only of those that it lacks.

local COOKIE_HISTORY = 1000  -- as in store/protocol.py

-- The first of several shards also notes when each was changed, which is `now` unless `at` is given.
local function keep_cookies(cookies, at)
  run.cookie_version = run.cookie_version + 1
  for name, value in pairs(cookies) do
    call('HSET', R .. 'cookies', name, value)
    call('ZADD', R .. 'cookie_versions', run.cookie_version, name)
    if run.shard then call('HSET', R .. 'cookie_times', name, at or now) end
  end
  local forgotten = run.cookie_version - COOKIE_HISTORY
  for _, name in ipairs(call('ZRANGEBYSCORE', R .. 'cookie_versions', forgotten, forgotten)) do
    if call('HGET', R .. 'cookies', name) == '' then
      call('HDEL', R .. 'cookies', name)
      call('HDEL', R .. 'cookie_times', name)
      call('ZREM', R .. 'cookie_versions', name)
    end
  end
end
