#!lua flags=allow-oom
-- In: Ending. Out: whether the run has finished.

local verdict, items, healthy_items, replace, clear = unpack(input, 1, 5)
if gone or run.pending > 0 or run.active > 0 or run.items ~= items then return pack(false) end
for _, duty in ipairs(duties()) do
  local behind = duty[2] and duty[4] < run.items
  if duty[3] and (behind or not duty[6]) then return pack(false) end
end
if run.finished and not replace then return pack(true) end

call('HSET', crawl, 'verdict', verdict)
if healthy_items then
  call('HSET', crawl, 'healthy_items', healthy_items)
else
  call('HDEL', crawl, 'healthy_items')
end
if clear then replace_run(run.id) end
run.finished, run.cleared = true, clear
save_run()
return pack(true)
