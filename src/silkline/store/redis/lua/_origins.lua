-- Hosts, origins, and each request's place in its origin's queue. Hosts, origins, sites and counters
-- are gathered in tables and written once, by flush() in _queue.lua.

local LOGIN, TAB, LEVEL, FIRST = '', ' ', 2 ^ 32, -1
local Entry = array_of(
  'key', 'origin', 'host', 'payload', 'depth', 'priority', 'filtered', 'login', 'needs_tab',
  'goes_first')
local Record = array_of('note', 'counters', 'skipped', 'retry', 'key')
local Request = array_of(
  'number', 'origin', 'host', 'depth', 'priority', 'login', 'filtered', 'crashes', 'payload',
  'needs_tab', 'goes_first')
-- In a hash for each worker. `booked` is empty once the slot has been given up, and only an errand
-- has `errand`, its origin and host.
local Lease = array_of('token', 'booked', 'needs_probe', 'session', 'errand')
local hosts, origins, sites, woken, freed, counters = {}, {}, {}, {}, {}, {}

local function host_of(name)
  hosts[name] = hosts[name] or get(prefix .. 'hosts', name)
    or {active = 0, due = 0, paused = 0, undo = 0, queued = 0, ended = 0, gap = 0, quiet = 0}
  return hosts[name]
end

local function origin_of(name, host)
  origins[name] = origins[name] or get(R .. 'origins', name)
    or host and {host = host, held = 0, open_until = 0, gap = 0, condition = '', version = 0}
    or nil
  return origins[name]
end

local function count(name, change) counters[name] = (counters[name] or 0) + change end

-- An origin is in `due` unless it has nothing ready, or is parked on a host that it waits for.
local function schedule(name, due)
  origin_of(name).due = due
  if due then call('ZADD', R .. 'due', due, name) else call('ZREM', R .. 'due', name) end
end

local function park(name, host)
  origin_of(name).parked = host
  call('ZREM', R .. 'due', name)
  if host == TAB then
    call('ZADD', R .. 'parked_for_tab', origins[name].due, name)
  else
    call('SADD', R .. 'parked:' .. host, name)
  end
end

local function wake()
  for name, host in pairs(woken) do
    local origin = origin_of(name, host)
    if origin.parked == TAB then
      call('ZREM', R .. 'parked_for_tab', name)
    elseif origin.parked then
      call('SREM', R .. 'parked:' .. origin.parked, name)
    end
    origin.parked = nil
    schedule(name, math.min(origin.due or now, now))
  end
  for host in pairs(freed) do
    local parked = call('SMEMBERS', R .. 'parked:' .. host)
    for _, name in ipairs(parked) do
      origin_of(name).parked = nil
      schedule(name, origins[name].due)
    end
    if #parked > 0 then call('DEL', R .. 'parked:' .. host) end
  end
  woken, freed = {}, {}
end

local function request_of(key) return Request.get(R .. 'requests', key) end

-- In its origin's queue a request is its number, which orders equal ranks, followed by its key.
local function member(key, request) return struct.pack('>I6', request.number) .. key end

local function queue_of(request)
  return R .. (request.needs_tab and 'tab_queue:' or 'queue:') .. request.origin
end

local function rank_of(request)
  return request.login > 0 and -LEVEL or request.goes_first and -LEVEL / 2
    or (run.by_depth and request.depth * LEVEL or 0) - request.priority
end

local function make_ready(key, request)
  call('ZADD', queue_of(request), rank_of(request), member(key, request))
  woken[request.origin] = request.host
end

local function level_of(request) return request.goes_first and FIRST or request.depth end

local function store_request(key, request)
  call('HSET', R .. 'requests', key, Request.pack(request))
  if (run.by_depth or request.goes_first) and request.login == 0 then
    call('ZADD', R .. 'levels:' .. request.host, level_of(request), key)
  end
end
