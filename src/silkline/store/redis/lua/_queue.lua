-- Changes to the queue within one script. Hosts, origins, sites and counters are gathered in tables
-- and written once, by flush(). store/sqlite/queue.py does the same things under the same names.

local LOGIN, TAB, LEVEL, FIRST = '', ' ', 2 ^ 32, -1
local Entry = layout(
  'key', 'origin', 'host', 'payload', 'depth', 'priority', 'filtered', 'login', 'needs_tab',
  'goes_first')
local Record = layout('note', 'counters', 'skipped', 'retry', 'key')
local Request = layout(
  'number', 'origin', 'host', 'depth', 'priority', 'login', 'filtered', 'crashes', 'payload',
  'needs_tab', 'goes_first')
-- In a hash for each worker. `booked` is empty once the slot has been given up, and only an errand
-- has `errand`, its origin and host.
local Lease = layout('token', 'booked', 'needs_probe', 'session', 'errand')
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

local function make_ready(key, request)
  local rank = request.login > 0 and -LEVEL or request.goes_first and -LEVEL / 2
    or (run.by_depth and request.depth * LEVEL or 0) - request.priority
  call('ZADD', queue_of(request), rank, member(key, request))
  woken[request.origin] = request.host
end

local function level_of(request) return request.goes_first and FIRST or request.depth end

local function store_request(key, request)
  call('HSET', R .. 'requests', key, Request.pack(request))
  if (run.by_depth or request.goes_first) and request.login == 0 then
    call('ZADD', R .. 'levels:' .. request.host, level_of(request), key)
  end
end

-- Counts the unfinished steps of the current login.
local function step(login, change)
  if login > 0 and login == run.session and run.steps > 0 then
    run.steps = run.steps + change
    if run.steps == 0 then freed[LOGIN] = true end
  end
end

local function log_in_again() run.session, run.steps = run.session + 1, -1 end

local function lower(key, depth)
  local request = request_of(key)
  if not (request and request.filtered and request.depth > depth) then return end
  local ready = call('ZSCORE', queue_of(request), member(key, request))
  if ready or call('ZSCORE', R .. 'waiting', key) then
    request.depth = depth
    store_request(key, request)
    woken[request.origin] = request.host
    if ready then make_ready(key, request) end
  end
end

-- Queues an Entry. With `take`, a key that was given up counts as new.
local function add(entry, take)
  local key = entry.key
  if entry.filtered and not see(key) then
    if not (take and was_given_up(key)) then
      lower(key, entry.depth)
      return false
    end
    take_back(key)
  end
  run.last_request, run.pending, run.finished = run.last_request + 1, run.pending + 1, false
  entry.number, entry.crashes = run.last_request, 0  -- all that a Request has besides
  run.uses_tabs = run.uses_tabs or entry.needs_tab or nil
  run.has_firsts = run.has_firsts or entry.goes_first or nil
  store_request(key, entry)
  make_ready(key, entry)
  host_of(entry.host).queued = host_of(entry.host).queued + 1
  step(entry.login, 1)
  return true
end

local function list(record)
  local kind = record.skipped and 'skipped' or 'failed'
  run.last_record, run[kind] = run.last_record + 1, run[kind] + 1
  record.number = run.last_record
  call('ZADD', R .. kind, record.number, Line.pack(record))
  for _, name in ipairs(record.counters) do count(name, 1) end
end

local function log(item)
  call('RPUSH', R .. 'items', item)
  run.items = run.items + 1
end

local function count_held(change)
  run.held_items = (run.held_items or 0) + change
  count('items/waiting', change)
end

-- An item waits for the last of its files that has not ended, as that tends to end last.
local function hold(parts)
  local filled, is_complete = {}, true
  for at = #parts, 1, -1 do
    filled[at] = at % 2 == 1 and parts[at] or call('HGET', R .. 'files', parts[at])
    if not filled[at] then
      call('RPUSH', R .. 'held:' .. parts[at], pack(parts))
      return count_held(1)
    end
    if at % 2 == 0 and call('SISMEMBER', R .. 'missing_files', parts[at]) == 1 then
      is_complete = false
    end
  end
  if not is_complete then count('items/incomplete', 1) end
  log(table.concat(filled))
end

local function forget_missing_files()
  for _, key in ipairs(call('SMEMBERS', R .. 'missing_files')) do
    call('HDEL', R .. 'files', key)
    forget(key)
  end
  call('DEL', R .. 'missing_files')
end

local function end_file(key, result, has_come)
  call(has_come and 'SREM' or 'SADD', R .. 'missing_files', key)
  call('HSET', R .. 'files', key, result)
  local waiting = call('LRANGE', R .. 'held:' .. key, 0, -1)
  call('DEL', R .. 'held:' .. key)
  for _, parts in ipairs(waiting) do
    count_held(-1)
    hold(unpacked(parts))
  end
end

-- `found` says that they came from a page. Seeds are offered again on every resume.
local function gather(results, found)
  for _, entry in ipairs(results.entries) do
    if not add(Entry.named(entry)) and found then count('duplicates', 1) end
  end
  for _, item in ipairs(results.items) do log(item) end
  for _, held in ipairs(results.held) do
    if not held.key or see(held.key) then hold(held.parts) end
  end
  for _, file in ipairs(results.files) do end_file(unpack(file)) end
  for _, array in ipairs(results.records) do
    local record = Record.named(array)
    if not record.key or see(record.key) then list(record) end
  end
  for _, link in ipairs(results.links) do
    local target, source = unpack(link)
    call('SADD', R .. 'links:' .. target, source)
  end
end

local function free_slot(name)
  host_of(name).active, freed[name] = host_of(name).active - 1, true
end

local function release(worker, key, lease, request)
  call('HDEL', R .. 'leases:' .. worker, key)
  if not lease.errand then run.active = run.active - 1 end
  if lease.booked ~= '' then free_slot(lease.booked) end
  woken[request.origin], freed[request.host] = request.host, true
  if lease.needs_probe then origin_of(request.origin).checking = nil end
end

local function return_leases(worker)
  local leases = call('HGETALL', R .. 'leases:' .. worker)
  for i = 1, #leases, 2 do
    local key, lease = leases[i], Lease.named(unpacked(leases[i + 1]))
    local request = lease.errand or request_of(key)
    release(worker, key, lease, request)
    if not lease.errand then
      run.pending = run.pending + 1
      if not lease.needs_probe then request.crashes = request.crashes + 1 end
      store_request(key, request)
      make_ready(key, request)
    end
  end
end

local function dismiss(worker)
  return_leases(worker)
  for _, duty in ipairs(duties()) do
    if duty.owner == worker then
      duty.owner = false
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
  for name, site in pairs(sites) do call('HSET', R .. 'sites', name, Site.pack(site)) end
  hosts, origins, sites, counters = {}, {}, {}, {}
  save_run()
end
