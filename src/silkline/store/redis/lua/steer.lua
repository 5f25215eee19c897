#!lua flags=allow-oom
--uses seen queue
-- In: the fields of Steering. Out: nothing.

local paused, name, delay = input.paused, input.host, input.delay
if gone then return false end
if paused ~= nil then run.paused = paused end
if name then
  -- A gap that the last steered delay booked is cut to the new one.
  local host, gap = host_of(name), delay or run.delay
  if host.origin and host.delay == host.gap and host.gap > gap then
    local began, origin = host.due - host.gap, origin_of(host.origin)
    host.due, host.undo, host.gap = began + gap, math.min(host.undo, began + gap), gap
    if origin then
      origin.held = math.max(origin.held, began + origin.gap)
      origin.due = origin.due and math.min(origin.due, now)
      if not origin.parked then schedule(host.origin, origin.due) end
    end
  end
  host.delay = delay
end
flush()
return false
