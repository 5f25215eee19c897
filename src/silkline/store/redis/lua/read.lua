#!lua flags=no-writes
--uses shelves
-- In: what (the name of a reader), and the inputs of that reader. Out: as each reader says.

local read = {}

function read.robots() return call('HGET', R .. 'robots', input.origin) or '' end

function read.paused_for()
  local host = get(prefix .. 'hosts', input.host)
  return host and math.max(0, host.paused - now) or 0
end

function read.links() return call('SMEMBERS', R .. 'links:' .. input.key) end

-- If the items have been dropped: 'stale' for a worker that has lost its output to another, which
-- has moved on, and otherwise false.
function read.items()
  local after, limit = input.after, input.limit
  if gone then return {} end
  local first = after - run.trimmed
  if first >= 0 then return call('LRANGE', R .. 'items', first, first + limit - 1) end
  for _, duty in ipairs(duties()) do
    if duty.output and duty.owner == me and duty.position == after then return false end
  end
  return my_run ~= nil and 'stale'
end

function read.latest()
  local found = call('LRANGE', R .. 'latest', 0, -1)
  for _, item in ipairs(call('LRANGE', R .. 'items', -LATEST, -1)) do found[#found + 1] = item end
  return {unpack(found, math.max(1, #found - LATEST + 1))}
end

function read.records()
  if gone then return {} end
  local key = R .. (input.skipped and 'skipped' or 'failed')
  local lines = call('ZRANGEBYSCORE', key, input.after + 1, '+inf', 'LIMIT', 0, input.limit)
  for i, data in ipairs(lines) do
    local line = Line.named(unpacked(data))
    lines[i] = {line.number, line.note}
  end
  return lines
end

function read.memo() return call('HGET', prefix .. 'memos', input.name) or '' end

function read.shelved()
  local found = {}
  for i, key in ipairs(input.keys) do found[i] = call('HGET', shelf_key(input.shelf), key) or '' end
  return found
end

function read.dated_pages()
  local found = read.shelved()
  for i, key in ipairs(input.keys) do found[i] = {found[i] ~= '' and recency(key) or -1, found[i]} end
  return found
end

function read.shelf() return call('HSCAN', shelf_key(input.shelf), input.cursor, 'COUNT', 500) end

function read.sites()
  local cursor, fields = unpack(call('HSCAN', R .. 'sites', input.cursor, 'COUNT', 1000))
  local found = {}
  for i = 1, #fields, 2 do
    local site = Site.named(unpacked(fields[i + 1]))
    found[#found + 1] = {fields[i], site.items, site.failures}
  end
  return {cursor, found}
end

function read.history()
  local samples = call('HVALS', R .. 'history')
  for i, data in ipairs(samples) do samples[i] = unpacked(data) end
  return samples
end

-- The paused hosts and the busiest, with repeats.
function read.hosts()
  local limit = input.limit
  local quiet = call('ZREVRANGEBYSCORE', prefix .. 'quiet', '+inf', now, 'LIMIT', 0, limit)
  local found = {}
  for _, names in ipairs({quiet, call('ZRANGE', prefix .. 'busy', 0, limit - 1)}) do
    for _, name in ipairs(names) do
      local host = get(prefix .. 'hosts', name)
      found[#found + 1] = {
        name, host.queued, host.active, host.ended, host.gap, math.max(0, host.quiet - now),
        host.why or false, host.delay or false, host.slowed_why or false, host.slots or 0,
      }
    end
  end
  return found
end

-- The seeds that scrapy-redis would take next. False if the key holds something else.
function read.seeds()
  local key, limit = input.key, input.limit
  local kind = call('TYPE', key).ok
  return kind == 'none' and {}
    or kind == 'list' and call('LRANGE', key, 0, limit - 1)
    or kind == 'set' and call('SRANDMEMBER', key, limit)
    or kind == 'zset' and call('ZREVRANGE', key, 0, limit - 1)
end

return pack(read[input.what]())
