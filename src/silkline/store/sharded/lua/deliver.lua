#!lua
--uses queue mail standing cookies
-- In: consignments, cookie_version.
-- Out: {standing, the senders of those that were refused, how many seeds were new}.

if gone then return false end
local refused, new_seeds = {}, 0

-- By the numbers of Kind in store/sharded/parcels.py.
local take = {
  add_link,
  function(entry) if add(Entry.named(entry)) then new_seeds = new_seeds + 1 end end,
  function(moved) go_on_as(moved[1], moved[2]) end,
  log,
  hold_once,
  function(file) end_file(unpack(file)) end,
  list_once,
  function(change)  -- this shard had it before its page committed, but may have gone back since
    local session, cookies, at = unpack(change)
    for name in pairs(cookies) do
      if tonumber(call('HGET', R .. 'cookie_times', name) or 0) >= at then cookies[name] = nil end
    end
    if session == run.session and next(cookies) then keep_cookies(cookies, at) end
  end,
}

local function change_ahead(identity, change)
  if call('HINCRBY', R .. 'ahead', identity, change) == 0 then call('HDEL', R .. 'ahead', identity) end
  run.ahead = (run.ahead or 0) + change
end

-- The sender has gone back to `stamp`, and will give what came since then again.
local function go_back(journal, stamp)
  local line = call('LINDEX', journal, -1)
  while line and stamp_of(line) ~= stamp do
    for at = STAMP + 1, #line, 8 do change_ahead(string.sub(line, at, at + 7), 1) end
    call('RPOP', journal)
    line = call('LINDEX', journal, -1)
  end
end

-- Returns its line of the journal.
local function open(sack)
  local line, at, things = {stamp_of(sack)}, STAMP, nil
  while at >= 0 do
    at, things = cmsgpack.unpack_one(sack, at)
    for i = 1, #things, 3 do
      local identity = things[i + 1]
      line[#line + 1] = identity
      if (run.ahead or 0) > 0 and call('HEXISTS', R .. 'ahead', identity) == 1 then
        change_ahead(identity, -1)
      else
        take[things[i]](things[i + 2])
      end
    end
  end
  return table.concat(line)
end

for _, consignment in ipairs(input.consignments) do
  local from, _, after, expected, released, sacks = unpack(consignment)
  local journal, last = R .. 'journal:' .. from, after
  if stamp_in('received', from) == expected then
    if after ~= expected then go_back(journal, after) end
    for _, sack in ipairs(sacks) do
      call('RPUSH', journal, open(sack))
      last = stamp_of(sack)
    end
    call('HSET', R .. 'received', from, last)
    call('LTRIM', journal, number_of(released) - number_of(last) - 1, -1)
  else
    refused[#refused + 1] = from
  end
end
run.needs_cookies = math.max(input.cookie_version, run.needs_cookies or 0)
flush()
return pack({standing(next_due()), refused, new_seeds})
