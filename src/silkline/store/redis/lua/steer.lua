#!lua flags=allow-oom
--uses queue
-- In: the fields of Steering. Out: nothing.

-- The booked gap is cut to the new one, as far as robots.txt and slowdowns allow.
local function set_delay(name, delay)
  local host = host_of(name)
  host.delay = delay
  if not host.origin then return end
  local least = (origin_of(host.origin) or {gap = 0}).gap
  local usual = run.paces and run.paces[name] and run.paces[name][1] or run.delay
  local gap = math.max(least, host.slowed or 0, math.min(host.gap, delay or usual))
  if gap == host.gap then return end
  run.has_cut_a_gap = true
  local due = host.due - host.gap + gap
  host.due, host.undo, host.gap = due, math.min(host.undo, due), gap
  for _, waiting in ipairs(call('ZRANGEBYSCORE', R .. 'due', now, '+inf')) do
    local origin = get(R .. 'origins', waiting)
    if origin.host == name or origin.via == name then schedule(waiting, now) end
  end
end

if gone then return false end
if input.paused ~= nil then run.paused = input.paused end
if input.host then set_delay(input.host, input.delay) end
flush()
return false
