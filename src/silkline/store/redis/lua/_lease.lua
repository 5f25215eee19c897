--uses queue standing
-- Choosing and booking what a worker sends next.

local SUSPECT, MOMENT = 2, 1e-6
local FRONT_OF_LINE, LEAST_TURN, LONGEST_LOOK = 8, 0.01, 5  -- see store/protocol.py
local DOWNLOAD = 2 ^ 30 + 2 ^ 20  -- likewise
local in_line = {}  -- origins found waiting, by host
local only_files, errands_due, has_a_suspect = false, nil, false

-- The gap between starts, and the number of slots.
local function pace_of(name, host, origin, batch)
  local delay, slots = unpack(batch.paces[name] or {batch.delay, batch.per_host})
  return math.max(origin.gap, host.slowed or 0, host.delay or delay),
    math.min(host.slots or slots, slots)
end

-- Takes a slot and a start, and gives the parts of a Lease.
local function book(key, request, booked, gap, needs_probe)
  local host, origin = host_of(booked), origin_of(request.origin)
  host.active, host.gap = host.active + 1, gap
  host.booked, host.origin, host.undo, host.due = key, request.origin, host.due, now + gap
  return {
    key, request.origin, booked, request.payload, request.depth, request.login, request.crashes,
    needs_probe, origin.condition, origin.version, gap, host.slowed or 0, host.slots or 0,
    host.version or 0, request.needs_tab or false,
  }
end

-- The first ready requests of those that need no tab and of those that do, in order.
local function heads_of(origin, last)
  if not run.uses_tabs then return front_of(origin, false, last) end
  local heads, ranks = {}, {}
  for _, needs_tab in ipairs({false, true}) do
    local queue = queue_of({origin = origin, needs_tab = needs_tab})
    for _, head in ipairs(front_of(origin, needs_tab, last)) do
      heads[#heads + 1], ranks[head] = head, tonumber(call('ZSCORE', queue, head))
    end
  end
  table.sort(heads, function(a, b)
    if ranks[a] ~= ranks[b] then return ranks[a] < ranks[b] end
    return (struct.unpack('>I6', a)) < (struct.unpack('>I6', b))
  end)
  return heads
end

-- Leases what one origin allows, and says when to look at it again. Returns true if a suspect
-- request means that this worker should get nothing more.
local function lease_from(name, leases, batch, token)
  local origin = origin_of(name)
  local needs_probe = origin.open_until <= now
  local booked = needs_probe and origin.via or origin.host
  local host = host_of(booked)
  local gap, slots = pace_of(booked, host, origin, batch)
  local room = (gap > 0 or needs_probe) and 1
    or math.min(batch.want - #leases, slots - host.active)
  local least = (run.by_depth or run.has_firsts) and first_score(R .. 'levels:' .. origin.host)
  local granted, lacks_a_tab = 0, false
  for _, head in ipairs(heads_of(name, math.max(room, 0))) do
    if #leases >= batch.want then return end
    local key = string.sub(head, 7)
    local request = request_of(key)
    local login = request.login
    if only_files and login == 0 and not request.goes_first and request.priority < DOWNLOAD then
      return schedule(name, now + 1)
    end
    if run.steps ~= 0 and login == 0 then return park(name, lacks_a_tab and TAB or LOGIN) end
    if origin.checking or (least and login == 0 and level_of(request) > least) then
      return park(name, lacks_a_tab and TAB or origin.host)
    end
    if request.needs_tab and batch.tabs == 0 then
      lacks_a_tab = true
    else
      local start = math.max(host.due, host.paused, origin.held)
      if start > now or host.active >= slots then
        in_line[booked] = (in_line[booked] or 0) + 1
        local place = in_line[booked] - FRONT_OF_LINE
        if place > 0 then
          local wait = math.min(place * math.max(gap, LEAST_TURN), LONGEST_LOOK)
          return schedule(name, math.max(start, now) + wait)
        end
      end
      if start > now then return schedule(name, start + (host.origin == name and MOMENT or 0)) end
      if host.active >= slots then return park(name, booked) end
      if batch.share and granted + (batch.holding[booked] or 0) >= batch.share then
        return schedule(name, now + MOMENT)
      end
      local alone = request.crashes >= SUSPECT and not needs_probe
      has_a_suspect = alone and (#leases > 0 or not batch.idle)
      if has_a_suspect then return true end
      call('ZREM', queue_of(request), head)
      call('HSET', R .. 'leases:' .. me, key, Lease.pack({
        token = token, booked = booked, needs_probe = needs_probe, session = run.session,
      }))
      leases[#leases + 1] = book(key, request, booked, gap, needs_probe)
      run.pending, run.active = run.pending - 1, run.active + 1
      if granted == 0 then schedule(name, now) end
      granted, batch.tabs = granted + 1, batch.tabs - (request.needs_tab and 1 or 0)
      if needs_probe then origin.checking = true end
      if alone then return true end
    end
  end
  if lacks_a_tab then return park(name, TAB) end
  schedule(name, nil)
end

local function lease(batch, token, held_items)
  for _, key in ipairs(call('ZRANGEBYSCORE', R .. 'waiting', '-inf', now)) do
    call('ZREM', R .. 'waiting', key)
    make_ready(key, request_of(key))
  end
  wake()
  if batch.tabs > 0 and run.uses_tabs then
    for _, name in ipairs(call('ZRANGE', R .. 'parked_for_tab', 0, batch.tabs - 1)) do
      call('ZREM', R .. 'parked_for_tab', name)
      origin_of(name).parked = nil
      schedule(name, origins[name].due)
    end
  end
  if batch.max_pages then
    local pages_left = batch.max_pages - run.pages - run.active
    only_files = pages_left <= 0 and held_items > 0
    if not only_files then batch.want = math.min(batch.want, pages_left) end
  end
  local leases = {}
  while #leases < batch.want do
    local name = call('ZRANGEBYSCORE', R .. 'due', '-inf', now, 'LIMIT', 0, 1)[1]
    if not name or lease_from(name, leases, batch, token) then break end
  end
  return leases
end

local function lease_errands(batch, token)
  local leases, probed = {}, {}
  for _, errand in ipairs(batch.errands) do
    local origin = origin_of(errand.origin, errand.host)
    local needs_probe = errand.may_probe and origin.open_until <= now
    local booked = needs_probe and origin.via or origin.host
    local host = host_of(booked)
    local gap, slots = pace_of(booked, host, origin, batch)
    local start = math.max(host.due, host.paused, origin.held)
    local is_open = not probed[errand.origin]
    if is_open and start > now then
      errands_due = math.min(start, errands_due or start)
    elseif is_open and host.active < slots then
      call('HSET', R .. 'leases:' .. me, errand.key, Lease.pack({
        token = token, booked = booked, session = run.session,
        errand = {origin = errand.origin, host = errand.host},
      }))
      local request = {origin = errand.origin, payload = '', depth = 0, login = 0, crashes = 0}
      leases[#leases + 1] = book(errand.key, request, booked, gap, needs_probe)
      probed[errand.origin] = needs_probe
    end
  end
  return leases
end
