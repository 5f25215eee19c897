-- Put before every script: the crawl, its current run, its workers and its duties.
--
-- KEYS[1] is the crawl's hash. Every other key extends its prefix, and so shares its hash tag.
-- KEYS[2] never exists. A Cluster therefore refuses the script while the slot is being moved, when
-- it would otherwise fail halfway, at the first key that had already gone.
-- ARGV[1] is MessagePack: `worker`, the `run` that it joined, the script's own `input`, and for
-- tests `now` and `front`. Structs have the fields that they have in store/protocol.py.
--
-- Under the prefix silkline:{NAME}: are these keys. The set silkline:crawls lists the names.
--   crawl              hash: the format, the definition, the current run, the last verdict
--   workers, heard     the workers, and when each was last heard
--   hosts              hash: each host's slots, next start and pause
--   quiet, busy        hosts by the end of their pause, and by requests left
--   outputs            set: the outputs of every run
--   memos              hash: what workers keep from run to run
--   shelf:N            hashes: the shelves that outlast a run
--   reached            the keys of the shelf of pages, by the number of the last run to reach them
--   discarded          set: runs whose keys are still to be deleted
-- A run's keys go on with its number, as in silkline:{NAME}:1:requests.
--   seen:N             hashes of fingerprints; see _seen.lua
--   requests           hash: every pending or active request that is not in a backlog
--   backlogs, backlog:N  the long tails of queues; see _backlog.lua
--   queue:ORIGIN       ready requests by rank
--   tab_queue:ORIGIN   the same, for those that need a tab
--   waiting            retries by time
--   levels:HOST        requests by depth, under --depth, and those that go first
--   origins, robots    hashes: each origin's condition, and its robots.txt
--   due                origins by when they are next due
--   parked:HOST, shut  sets: origins that wait for a host, and those given up on
--   parked_for_tab     origins that wait for a tab, by when they were due
--   leases:WORKER      hash: what a worker holds
--   turn:WORKER        the last answer that it was sent
--   items, latest      lists: the item log, and the last items to be dropped from it
--   files, held:KEY    a hash of the files' results, and lists of the items that wait for one
--   missing_files      set: those that did not come
--   duties, outputs    the owner and position of each duty, and the names of the outputs
--   failed, skipped    what `silkline failures` lists
--   counters, history  hashes: the counters, and samples of the totals
--   sites              hash: the items and failures of each site
--   cookies, cookie_versions, cookie_times
--   readers            set: the duties besides outputs that the item log is kept for
--   shelf:N            hash: the run's own shelf
--   links:KEY          sets: the pages that link to a URL, where asked for
-- Each further shard has all these under a tag of its own, and store/sharded/lua/_mail.lua adds some.

local FORMAT, SILENCE, LATEST = 2, 10, 50
local call, pack, unpacked = redis.call, cmsgpack.pack, cmsgpack.unpack
local crawl, prefix = KEYS[1], string.sub(KEYS[1], 1, -6)
local given = unpacked(ARGV[1])
local now, me, my_run, input = given.now, given.worker, given.run, given.input
if not now then
  local time = call('TIME')
  now = time[1] + time[2] / 1e6
end

local format, stored = unpack(call('HMGET', crawl, 'format', 'run'))
if format and tonumber(format) > FORMAT then return redis.error_reply('NEWER ' .. format) end

local function new_run(id, generation)
  return {
    id = id, generation = generation, by_depth = false, finished = false, cleared = false,
    paused = false, halt = false, pending = 0, active = 0, done = 0, failed = 0, skipped = 0,
    items = 0, pages = 0, errors = 0, sampled = 0, trimmed = 0, last_request = 0, last_record = 0,
    seen = 0, buckets = 1, cookie_version = 0, session = 0, steps = 0, settled_at = 0,
    delay = 0,
  }
end

local run = stored and unpacked(stored) or new_run('', 0)
local R = prefix .. run.generation .. ':'  -- the prefix of this run's keys
local gone = not stored or run.cleared or (my_run ~= nil and my_run ~= run.id)

local function save_run() call('HSET', crawl, 'format', FORMAT, 'run', pack(run)) end

local function totals()
  return {run.pending, run.active, run.done, run.failed, run.skipped, run.items, run.pages}
end

local function get(key, field)
  local data = call('HGET', key, field)
  return data and unpacked(data)
end

-- Some records are stored as arrays, which are smaller. This names their fields, in an order that
-- is part of the format.
local function array_of(...)
  local names = {...}
  local function named(array)
    local record = {}
    for i = 1, #names do record[names[i]] = array[i] end
    return record
  end
  return {
    named = named,
    get = function(key, field)
      local array = get(key, field)
      return array and named(array)
    end,
    pack = function(record)
      local array = {}
      for i = 1, #names do array[i] = record[names[i]] or false end
      return pack(array)
    end,
  }
end

local Duty = array_of('name', 'output', 'owner', 'position', 'mark', 'done', 'unsure')
local Site = array_of('items', 'failures')
local Line = array_of('number', 'note', 'counters', 'retry')  -- of the failed or the skipped

local function keep(memos)
  for name, value in pairs(memos) do call('HSET', prefix .. 'memos', name, value) end
end

-- The old run's keys are only marked here; the client deletes them a few at a time.
local function replace_run(id)
  if stored then call('SADD', prefix .. 'discarded', run.generation) end
  local hosts = call('HGETALL', prefix .. 'hosts')
  for i = 1, #hosts, 2 do
    local host = unpacked(hosts[i + 1])
    if host.delay then  -- a gap that was steered is cut to the crawl's own
      local origin = host.origin and get(R .. 'origins', host.origin) or {gap = 0}
      local gap = math.min(host.gap, math.max(run.delay, host.slowed or 0, origin.gap))
      host.due, host.gap = host.due - host.gap + gap, gap
    end
    if math.max(host.due, host.paused) < now then
      call('HDEL', prefix .. 'hosts', hosts[i])
      call('ZREM', prefix .. 'quiet', hosts[i])
      call('ZREM', prefix .. 'busy', hosts[i])
    else
      host.active, host.queued, host.ended, host.delay = 0, 0, 0, nil
      call('HSET', prefix .. 'hosts', hosts[i], pack(host))
      call('ZADD', prefix .. 'busy', 0, hosts[i])
    end
  end
  run = new_run(id, run.generation + 1)
  R = prefix .. run.generation .. ':'
end

local function is_worker() return call('HEXISTS', prefix .. 'workers', me) == 1 end

local function hear(id, worker)
  call('HSET', prefix .. 'workers', id, worker)
  call('ZADD', prefix .. 'heard', now, id)
end

local function workers()
  local found = call('ZRANGEBYSCORE', prefix .. 'heard', now - SILENCE, '+inf')
  for i, id in ipairs(found) do found[i] = call('HGET', prefix .. 'workers', id) end
  return found
end

local function duties()
  local found = call('HVALS', R .. 'duties')
  for i, data in ipairs(found) do found[i] = Duty.named(unpacked(data)) end
  return found
end

local function save_duty(duty) call('HSET', R .. 'duties', duty.name, Duty.pack(duty)) end
