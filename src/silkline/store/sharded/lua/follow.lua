#!lua flags=allow-oom
--uses queue shelves
-- For any shard but the first. In: layout, index, and perhaps worker (encoded) and alive.
-- Out: nothing. It is then in the first shard's run, unless it has a later one.

local first = input.layout
local is_unused = first.cleared or input.index >= first.count
if run.id ~= first.run or (first.cleared and not run.cleared) then
  if (run.began or 0) > first.began then return false end
  if first.is_fresh or (is_unused and not first.cleared) then empty_shelves() end
  replace_run(first.run)
  run.began, run.number, run.by_depth = first.began, first.number, first.by_depth
  run.shard, run.cleared = input.index, first.cleared
end
if input.worker and not is_unused then
  reopen()
  hear(me, input.worker)
  if input.alive then reap(input.alive) end
end
flush()
return false
