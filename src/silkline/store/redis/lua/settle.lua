#!lua
--uses lease shelves cookies
-- In: token, answered (the last token that got a reply), cookie_version, batch. A shard also gets
-- `whole`, which is what it must know of the others: the fields of Whole in store/sharded/shard.py.
-- Out: the parts of a Turn, or nothing if the run is gone.
-- Sent again with the same token, it changes nothing and gives the same answer.

local NEAR = 1000  -- how far down a list to look for a seed that another worker may have taken
local SAMPLE, SAMPLES, SPARSE = 5, 720, 60
if gone then return false end
local token, answered, batch, whole = input.token, input.answered, input.batch, input.whole

local last = call('GET', R .. 'turn:' .. me)
local last_token = last and struct.unpack('>I6', last) or 0
if token <= last_token then return string.sub(last, 7) end

local function update_origin(update)
  if update.pause > 0 or update.why then
    local host = host_of(update.host)
    if update.pause > 0 then host.paused = math.max(host.paused, now + update.pause) end
    host.quiet = math.max(host.quiet, now + math.max(update.pause, update.hold))
    host.why = update.why
    call('ZADD', prefix .. 'quiet', host.quiet, update.host)
  end
  local origin = origin_of(update.origin)
  if not origin or (update.version and update.version ~= origin.version) then return end
  origin.condition, origin.gap, origin.via = update.condition, update.gap, update.via
  origin.held = math.max(origin.held, now + update.hold)
  origin.open_until = update.open_for and now + update.open_for or origin.open_until
  origin.version = origin.version + (update.good and 0 or 1)
  call(update.shut and 'SADD' or 'SREM', R .. 'shut', update.origin)
  if update.robots then call('HSET', R .. 'robots', update.origin, update.robots) end
end

local function update_host(update)
  local host = host_of(update.host)
  if update.version ~= (host.version or 0) then return end
  host.slowed, host.slots = update.gap, update.slots > 0 and update.slots or nil
  host.slowed_why = (update.gap > 0 or host.slots) and (update.why or host.slowed_why) or nil
  if update.why then host.version = update.version + 1 end
  freed[update.host] = true
end

local function tally(added)
  local site = sites[added.name] or Site.get(R .. 'sites', added.name) or {items = 0, failures = 0}
  site.items, site.failures = site.items + added.items, site.failures + added.failures
  sites[added.name] = site
end

local function rebook(host, key, next_start)
  if next_start then
    if run.has_cut_a_gap then  -- the worker went by the gap that its lease came with
      next_start = math.min(next_start, now + math.max(host.gap, host.slowed or 0))
    end
    host.due, host.undo = math.max(host.due, next_start), math.max(host.undo, next_start)
  elseif host.booked == key then
    host.due, host.booked = host.undo, nil
  end
end

local function score(raised, unless_seen, instead)
  for _, key in ipairs(unless_seen) do
    if not see(key) then raised = instead end
  end
  for _, key in ipairs(raised) do call('HINCRBY', shelf_key(RUN), key, 1) end
end

local function vacate(vacating)
  local lease = Lease.get(R .. 'leases:' .. me, vacating.key)
  if not lease or lease.token ~= vacating.token or lease.booked == '' then return end
  free_slot(lease.booked)
  rebook(host_of(lease.booked), vacating.key, vacating.next_start)
  lease.booked = ''
  call('HSET', R .. 'leases:' .. me, vacating.key, Lease.pack(lease))
end

local function fail(outcome)
  local record = Record.named(outcome.record)
  if #outcome.results.items > 0 or outcome.results.has_items then run.pages = run.pages + 1 end
  if not record.skipped then run.errors = run.errors + 1 end
  list(record)
  gather(outcome.results, true)
end

local function settle(settlement)
  local key, outcome = settlement.key, settlement.outcome
  local lease = Lease.get(R .. 'leases:' .. me, key)
  if not lease or lease.token ~= settlement.token then return false end
  local request = lease.errand or request_of(key)
  release(me, key, lease, request)
  if lease.booked ~= '' then rebook(host_of(lease.booked), key, settlement.next_start) end
  for name, change in pairs(settlement.counters) do count(name, change) end
  if next(settlement.cookies) and lease.session == run.session then
    keep_cookies(settlement.cookies)
  end
  if settlement.parcels then post(settlement.parcels) end
  if settlement.site then tally(settlement.site) end
  if settlement.shelving then shelve(settlement.shelving) end
  if settlement.scoring then score(unpack(settlement.scoring)) end

  if lease.errand then
    if outcome.type == 'done' then run.done = run.done + 1 end
    if outcome.type == 'failed' then fail(outcome) end
    return true
  elseif outcome.type == 'again' then
    run.pending = run.pending + 1
    if outcome.payload then
      run.errors, request.payload = run.errors + 1, outcome.payload
      store_request(key, request)
    end
    if outcome.wait > 0 then
      call('ZADD', R .. 'waiting', now + outcome.wait, key)
    else
      make_ready(key, request)
    end
    return true
  end

  local host = host_of(request.host)
  host.queued, host.ended = host.queued - 1, host.ended + 1
  call('HDEL', R .. 'requests', key)
  if run.by_depth or request.goes_first then call('ZREM', R .. 'levels:' .. request.host, key) end
  if outcome.type == 'done' then
    run.done = run.done + 1
    if request.login == 0 and outcome.is_page then run.pages = run.pages + 1 end
    gather(outcome.results, true)
  elseif outcome.type == 'failed' then
    fail(outcome)
  elseif outcome.type == 'moved' then
    if Entry.named(outcome.entry).filtered then give_up(key) end
    go_on_as(outcome.entry, outcome.if_merged)
  else  -- it has left for another shard
    if outcome.gives_up_key then give_up(key) end
    post(outcome.parcels)
  end
  step(request.login, -1)
  return true
end

-- A seed is queued only by the worker that removes it from the list, in the same script. One with
-- no key has been set aside in another slot, and is known by a name; see store/redis/seeds.py.
local function take(taken)
  local key, seed = taken.key, taken.seed
  if key == '' then return see(seed) and gather(taken.results) end
  local kind = call('TYPE', key).ok
  local removed = kind == 'list' and call('LPOS', key, seed, 'MAXLEN', NEAR)
      and call('LREM', key, 1, seed)
    or kind == 'set' and call('SREM', key, seed)
    or kind == 'zset' and call('ZREM', key, seed)
  if removed == 1 then gather(taken.results) end
end

local function sample()
  local number = math.floor(now / SAMPLE)
  if number == run.sampled then return end
  run.sampled = number
  local done, errors = run.done, run.errors
  if whole then done, errors = done + whole.done, errors + whole.errors end
  call('HSET', R .. 'history', number, pack({now, done, errors, run.items}))
  if number % SPARSE ~= 0 then call('HDEL', R .. 'history', number - SAMPLES) end
end

-- Redis has lost its last writes, so it may think that this worker holds what it settled long ago.
if last_token < answered then return_leases(me) end

local lost, leases, errands, log_in, cookies = {}, {}, {}, false, {}
for _, update in ipairs(batch.updates) do update_origin(update) end
for _, update in ipairs(batch.host_updates) do update_host(update) end
keep(batch.memos)
if next(batch.cookies) then keep_cookies(batch.cookies) end
if batch.logged_out > 0 and batch.logged_out == run.session then log_in_again() end
if whole then
  for _, of_a_page in ipairs(whole.cookies) do
    local session, changed = unpack(of_a_page)
    if session == run.session and is_worker() then keep_cookies(changed) end
  end
  run.needs_cookies = math.max(whole.cookie_version, run.needs_cookies or 0)
end
for _, vacating in ipairs(batch.vacating) do vacate(vacating) end
for _, settlement in ipairs(batch.settlements) do
  if not settle(settlement) then lost[#lost + 1] = settlement.key end
end
local before = run.last_request
gather(batch.seeds)
local new_seeds = run.last_request - before
for _, taken in ipairs(batch.taken) do take(taken) end
for name, change in pairs(batch.counters) do count(name, change) end
if last and last_token < answered and run.steps > 0 then log_in_again() end
if batch.login and batch.login.session == run.session and run.steps > 0 then
  for _, entry in ipairs(batch.login.entries) do add(Entry.named(entry)) end
  step(run.session, -1)
end
run.halt = run.halt or batch.halt or false
local asks = (batch.want > 0 or #batch.errands > 0) and not (run.halt or run.paused)
local may_lease = asks and is_worker()
if may_lease then errands = lease_errands(batch, token) end
if may_lease and batch.want > 0 then
  if run.steps < 0 then run.steps, log_in = 1, true end
  run.delay, run.paces = batch.delay, next(batch.paces) and batch.paces or nil
  leases = lease(batch, token, whole and whole.held_items or run.held_items or 0)
end
if #batch.settlements > 0 then run.settled_at = now end
if (run.shard or 0) == 0 then sample() end
flush()

if input.cookie_version ~= run.cookie_version then
  local is_far_behind = run.cookie_version - input.cookie_version > COOKIE_HISTORY
  local first = is_far_behind and 1 or input.cookie_version + 1
  for _, name in ipairs(call('ZRANGEBYSCORE', R .. 'cookie_versions', first, '+inf')) do
    cookies[#cookies + 1] = {name, call('HGET', R .. 'cookies', name)}
  end
end
local due = next_due(errands_due)
local answer = pack({
  now, totals(), leases, lost, due, cookies, run.cookie_version, run.session,
  run.steps == 0, log_in, run.halt, call('ZCARD', prefix .. 'heard'), new_seeds, errands,
  run.held_items or 0, whole and {standing(due), has_a_suspect} or false,
})
call('SET', R .. 'turn:' .. me, struct.pack('>I6', token) .. answer)
return answer
