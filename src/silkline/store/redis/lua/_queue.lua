-- Changes to the queue within one script. Hosts, origins and counters are gathered in tables and
-- written once, by flush(). store/sqlite/queue.py does the same things under the same names.

local LOGIN, LEVEL = '', 2 ^ 32
local hosts, origins, woken, freed, counters = {}, {}, {}, {}, {}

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
  call('SADD', R .. 'parked:' .. host, name)
end

local function wake()
  for name, host in pairs(woken) do
    local origin = origin_of(name, host)
    if origin.parked then call('SREM', R .. 'parked:' .. origin.parked, name) end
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

-- A request is {number, origin, host, depth, priority, login, filtered, crashes, payload}. In its
-- origin's queue it is its number, which orders equal ranks, followed by its key.
local function member(key, request) return struct.pack('>I6', request[1]) .. key end

local function make_ready(key, request)
  local rank = request[6] > 0 and -LEVEL or (run.by_depth and request[4] * LEVEL or 0) - request[5]
  call('ZADD', R .. 'queue:' .. request[2], rank, member(key, request))
  woken[request[2]] = request[3]
end

local function store_request(key, request)
  call('HSET', R .. 'requests', key, pack(request))
  if run.by_depth and request[6] == 0 then
    call('ZADD', R .. 'levels:' .. request[3], request[4], key)
  end
end

local function step(login, change)
  if login > 0 and login == run.session and run.steps > 0 then
    run.steps = run.steps + change
    if run.steps == 0 then freed[LOGIN] = true end
  end
end

local function log_in_again() run.session, run.steps = run.session + 1, -1 end

local function lower(key, depth)
  local request = get(R .. 'requests', key)
  if not (request and request[7] and request[4] > depth) then return end
  local ready = call('ZSCORE', R .. 'queue:' .. request[2], member(key, request))
  if ready or call('ZSCORE', R .. 'waiting', key) then
    request[4] = depth
    store_request(key, request)
    woken[request[2]] = request[3]
    if ready then make_ready(key, request) end
  end
end

local function add(entry, take)
  local key, origin, host, payload, depth, priority, filtered, login = unpack(entry)
  if filtered and not see(key) then
    if not (take and was_given_up(key)) then
      lower(key, depth)
      return false
    end
    take_back(key)
  end
  run.last_request, run.pending, run.finished = run.last_request + 1, run.pending + 1, false
  local request = {run.last_request, origin, host, depth, priority, login, filtered, 0, payload}
  store_request(key, request)
  make_ready(key, request)
  host_of(host).queued = host_of(host).queued + 1
  step(login, 1)
  return true
end

local function list(record)
  local kind = record[3] and 'skipped' or 'failed'
  run.last_record, run[kind] = run.last_record + 1, run[kind] + 1
  local line = {run.last_record, record[1], record[2], record[4] or false}
  call('ZADD', R .. kind, run.last_record, pack(line))
  for _, name in ipairs(record[2]) do count(name, 1) end
end

-- `found` says that it came from a page. Seeds are offered again on every resume.
local function gather(harvest, found)
  local items, entries, records, links = unpack(harvest)
  for _, entry in ipairs(entries) do
    if not add(entry) and found then count('duplicates', 1) end
  end
  for _, item in ipairs(items) do call('RPUSH', R .. 'items', item) end
  run.items = run.items + #items
  for _, record in ipairs(records) do
    if not record[5] or see(record[5]) then list(record) end
  end
  for _, link in ipairs(links) do call('SADD', R .. 'links:' .. link[1], link[2]) end
end

-- A lease is {token, booked host, is a check, session}, in a hash for each worker.
local function release(worker, key, lease, request)
  local booked = host_of(lease[2])
  call('HDEL', R .. 'leases:' .. worker, key)
  run.active, booked.active = run.active - 1, booked.active - 1
  woken[request[2]], freed[request[3]], freed[lease[2]] = request[3], true, true
  if lease[3] then origin_of(request[2]).checking = nil end
end

local function return_leases(worker)
  local leases = call('HGETALL', R .. 'leases:' .. worker)
  for i = 1, #leases, 2 do
    local key, lease = leases[i], unpacked(leases[i + 1])
    local request = get(R .. 'requests', key)
    release(worker, key, lease, request)
    run.pending, request[8] = run.pending + 1, request[8] + (lease[3] and 0 or 1)
    store_request(key, request)
    make_ready(key, request)
  end
end

local function dismiss(worker)
  return_leases(worker)
  for _, duty in ipairs(duties()) do
    if duty[3] == worker then
      duty[3] = false
      save_duty(duty)
    end
  end
  call('ZREM', prefix .. 'heard', worker)
  if call('HDEL', prefix .. 'workers', worker) == 1 and run.steps > 0 then log_in_again() end
end

local function reap()
  local limit = string.format('(%.17g', now - SILENCE)
  for _, worker in ipairs(call('ZRANGEBYSCORE', prefix .. 'heard', '-inf', limit)) do
    dismiss(worker)
  end
end

local function reopen()
  for _, name in ipairs(call('SMEMBERS', R .. 'shut')) do origin_of(name).open_until = 0 end
  call('DEL', R .. 'shut')
end

local function flush()
  wake()
  for name, origin in pairs(origins) do call('HSET', R .. 'origins', name, pack(origin)) end
  for name, host in pairs(hosts) do
    call('HSET', prefix .. 'hosts', name, pack(host))
    call('ZADD', prefix .. 'busy', -host.queued, name)
  end
  for name, change in pairs(counters) do call('HINCRBY', R .. 'counters', name, change) end
  hosts, origins, counters = {}, {}, {}
  save_run()
end
