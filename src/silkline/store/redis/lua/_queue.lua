--uses seen origins backlog
-- Changes to the queue within one script. store/sqlite/queue.py does the same things under the same
-- names.

-- Counts the unfinished steps of the current login.
local function step(login, change)
  if login > 0 and login == run.session and run.steps > 0 then
    run.steps = run.steps + change
    if run.steps == 0 then freed[LOGIN] = true end
  end
end

local function log_in_again() run.session, run.steps = run.session + 1, -1 end

-- `mark` is what the seen-set has for the key.
local function lower(key, depth, mark)
  local request
  if #mark > 1 then request = take_if_deeper(mark, depth) else request = request_of(key) end
  if not (request and request.filtered and request.depth > depth) then return end
  local ready = call('ZSCORE', queue_of(request), member(key, request))
  if ready or call('ZSCORE', R .. 'waiting', key) then
    request.depth = depth
    store_request(key, request)
    woken[request.origin] = request.host
    if ready then make_ready(key, request) end
  end
end

-- Queues an Entry. With `takes_over`, a key that was given up counts as new.
local function add(entry, takes_over)
  local key, bucket, mark = entry.key, nil, nil
  if entry.filtered then
    bucket = bucket_of(key)
    mark = call('HGET', bucket, key)
    if mark and not (takes_over and mark == GIVEN_UP) then
      lower(key, entry.depth, mark)
      return false
    end
  end
  run.last_request, run.pending, run.finished = run.last_request + 1, run.pending + 1, false
  entry.number, entry.crashes = run.last_request, 0  -- all that a Request has besides
  run.uses_tabs = run.uses_tabs or entry.needs_tab or nil
  run.has_firsts = run.has_firsts or entry.goes_first or nil
  local place = put_in_backlog(entry)
  if not place then
    store_request(key, entry)
    make_ready(key, entry)
  end
  if bucket and call('HSET', bucket, key, place or HELD) == 1 then count_as_seen() end
  host_of(entry.host).queued = host_of(entry.host).queued + 1
  step(entry.login, 1)
  return true
end

-- A shard numbers its lines by the time, so that it gives no number twice if it goes back alone.
local function next_line()
  return math.max(run.last_record + 1, run.shard and math.floor((now - run.began) * 1000) or 0)
end

local function list(record)
  local kind = record.skipped and 'skipped' or 'failed'
  run.last_record, run[kind] = next_line(), run[kind] + 1
  record.number = run.last_record
  call('ZADD', R .. kind, record.number, Line.pack(record))
  for _, name in ipairs(record.counters) do count(name, 1) end
end

-- For a request that goes on as another entry, whose key a third request may hold.
local function go_on_as(entry, if_merged)
  if add(Entry.named(entry), true) then return end
  if if_merged then list(Record.named(if_merged)) else run.done = run.done + 1 end
end

local appended = {items = {}, outbox = {}}  -- by list: what is yet to be pushed, many at a call

local function flush_list(name)
  if #appended[name] > 0 then call('RPUSH', R .. name, unpack(appended[name])) end
  appended[name] = {}
end

local function append(name, value)
  local values = appended[name]
  values[#values + 1] = value
  if #values == 1000 then flush_list(name) end
end

local function log(item)
  run.items = run.items + 1
  append('items', item)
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

-- What is for other shards commits here with its page; see store/sharded/lua/_mail.lua.
local function post(parcels)
  for _, parcel in ipairs(parcels) do append('outbox', parcel) end
  run.posted_at, run.posts = run.posted_at or now, (run.posts or 0) + 1
end

local function add_link(entry) if not add(Entry.named(entry)) then count('duplicates', 1) end end

-- An item or a record that has a key is taken only the first time.
local function hold_once(held) if not held.key or see(held.key) then hold(held.parts) end end

local function list_once(array)
  local record = Record.named(array)
  if not record.key or see(record.key) then list(record) end
end

-- `from_a_page` is false for seeds, which every resume offers again, and so are no duplicates.
local function gather(results, from_a_page)
  for _, entry in ipairs(results.entries) do
    if from_a_page then add_link(entry) else add(Entry.named(entry)) end
  end
  for _, item in ipairs(results.items) do log(item) end
  for _, held in ipairs(results.held) do hold_once(held) end
  for _, file in ipairs(results.files) do end_file(unpack(file)) end
  for _, record in ipairs(results.records) do list_once(record) end
  for _, link in ipairs(results.links) do
    local target, source = unpack(link)
    call('SADD', R .. 'links:' .. target, source)
  end
  if results.parcels then post(results.parcels) end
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

-- `alive` has the ids of those that are known to be so, though they are silent here.
local function reap(alive)
  local limit = string.format('(%.17g', now - SILENCE)
  for _, worker in ipairs(call('ZRANGEBYSCORE', prefix .. 'heard', '-inf', limit)) do
    if not (alive and alive[worker]) then dismiss(worker) end
  end
end

local function reopen()
  for _, name in ipairs(call('SMEMBERS', R .. 'shut')) do origin_of(name).open_until = 0 end
  call('DEL', R .. 'shut')
end

local function flush()
  wake()
  flush_backlogs()
  flush_list('items')
  flush_list('outbox')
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
