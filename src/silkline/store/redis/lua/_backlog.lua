-- The long tail of a queue, kept in lists, where a request takes a third of the memory.
--
-- Once an origin has FRONT ready requests of one rank, later ones go on a list, in order of arrival.
-- A marker stands for the list in the origin's queue: a number of the list's own, with no key.
-- When the marker nears the front, some requests are taken off the list and become ordinary ones.
-- Meanwhile the seen-set says where each is, since a shorter way to it may yet be found.

local FRONT = given.front or 8
local ROW, PLACE = '>I6I2BB', '>I2I4I4'  -- number, depth, filtered, key's length; depth, list, index
-- `first` and `next` are indexes, which count from the first request that the list ever had.
local Backlog = array_of(
  'origin', 'host', 'priority', 'needs_tab', 'rank', 'marker', 'first', 'next', 'left')
local backlogs = {}

local function backlog_of(id)
  backlogs[id] = backlogs[id] or Backlog.get(R .. 'backlogs', id)
  return backlogs[id]
end

local function kind_of(needs_tab, rank) return needs_tab and rank + 0.5 or rank end

local function begin_backlog(entry, rank, origin)
  local id = (run.last_backlog or 0) + 1
  run.last_backlog, origin.backlogs = id, origin.backlogs or {}
  origin.backlogs[kind_of(entry.needs_tab, rank)] = id
  backlogs[id] = {
    origin = entry.origin, host = entry.host, priority = entry.priority,
    needs_tab = entry.needs_tab, rank = rank, marker = member('', entry),
    first = 0, next = 0, left = 0,
  }
  call('ZADD', queue_of(entry), rank, backlogs[id].marker)
  if run.by_depth then call('ZADD', R .. 'levels:' .. entry.host, entry.depth, 'backlog ' .. id) end
  return id
end

-- Returns where it has put the request, or nothing if that belongs in the queue itself.
local function put_in_backlog(entry)
  if entry.login > 0 or entry.goes_first or entry.depth >= 2 ^ 16 then return end
  local origin, rank = origin_of(entry.origin, entry.host), rank_of(entry)
  local id = origin.backlogs and origin.backlogs[kind_of(entry.needs_tab, rank)]
  if not id then
    if host_of(entry.host).queued < FRONT then return end
    if call('ZCOUNT', queue_of(entry), rank, rank) < FRONT then return end
    id = begin_backlog(entry, rank, origin)
  end
  local backlog = backlog_of(id)
  local head = struct.pack(ROW, entry.number, entry.depth, entry.filtered and 1 or 0, #entry.key)
  call('RPUSH', R .. 'backlog:' .. id, head .. entry.key .. entry.payload)
  backlog.next, backlog.left = backlog.next + 1, backlog.left + 1
  woken[entry.origin] = entry.host
  return struct.pack(PLACE, entry.depth, id, backlog.next - 1)
end

local function make_ordinary(row, backlog)
  local number, depth, filtered, length, at = struct.unpack(ROW, row)
  local key, request = string.sub(row, at, at + length - 1), {
    number = number, origin = backlog.origin, host = backlog.host, depth = depth,
    priority = backlog.priority, login = 0, filtered = filtered == 1, crashes = 0,
    payload = string.sub(row, at + length), needs_tab = backlog.needs_tab,
  }
  if request.filtered then take_back(key) end
  store_request(key, request)
  call('ZADD', queue_of(request), backlog.rank, member(key, request))
  backlog.left = backlog.left - 1
  return request
end

local function end_backlog(id, backlog)
  local origin = origin_of(backlog.origin)
  origin.backlogs[kind_of(backlog.needs_tab, backlog.rank)] = nil
  origin.backlogs = next(origin.backlogs) and origin.backlogs or nil
  backlogs[id] = nil
  call('ZREM', queue_of(backlog), backlog.marker)
  call('ZREM', R .. 'levels:' .. backlog.host, 'backlog ' .. id)
  call('HDEL', R .. 'backlogs', id)
  call('UNLINK', R .. 'backlog:' .. id)
end

local function refill(origin, needs_tab, rank, count)
  local id = origin_of(origin).backlogs[kind_of(needs_tab, rank)]
  local backlog, last = backlog_of(id), nil
  while not last do
    local rows = call('LPOP', R .. 'backlog:' .. id, math.max(count, FRONT, 1))
    backlog.first = backlog.first + #rows
    for _, row in ipairs(rows) do
      if row ~= '' then last = make_ordinary(row, backlog) end
    end
  end
  if backlog.left == 0 then return end_backlog(id, backlog) end
  call('ZREM', queue_of(backlog), backlog.marker)
  backlog.marker = member('', last)
  call('ZADD', queue_of(backlog), rank, backlog.marker)
end

-- The members of an origin's queue up to index `last`, with no marker among them.
local function front_of(origin, needs_tab, last)
  local queue = queue_of({origin = origin, needs_tab = needs_tab})
  local found = call('ZRANGE', queue, 0, last)
  for at, each in ipairs(found) do
    if #each == 6 then
      refill(origin, needs_tab, tonumber(call('ZSCORE', queue, each)), last + 2 - at)
      return front_of(origin, needs_tab, last)
    end
  end
  return found
end

-- Takes a request off its list if it is deeper than `depth`, and returns it.
local function take_if_deeper(place, depth)
  local its_depth, id, index = struct.unpack(PLACE, place)
  if its_depth <= depth then return end
  local backlog, list = backlog_of(id), R .. 'backlog:' .. id
  local request = make_ordinary(call('LINDEX', list, index - backlog.first), backlog)
  call('LSET', list, index - backlog.first, '')
  if backlog.left == 0 then end_backlog(id, backlog) end
  return request
end

local function flush_backlogs()
  for id, backlog in pairs(backlogs) do call('HSET', R .. 'backlogs', id, Backlog.pack(backlog)) end
  backlogs = {}
end
