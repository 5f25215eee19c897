#!lua flags=allow-oom
-- In: the fields of Finishing. Out: whether the run has finished.

if gone or run.pending > 0 or run.active > 0 or run.items ~= input.items then
  return pack(false)
end
for _, duty in ipairs(duties()) do
  local behind = duty.output and duty.position < run.items
  if duty.owner and (behind or not duty.done) then return pack(false) end
end
if run.finished and not input.replace then return pack(true) end

call('HSET', crawl, 'verdict', input.verdict)
if input.healthy_items then
  call('HSET', crawl, 'healthy_items', input.healthy_items)
else
  call('HDEL', crawl, 'healthy_items')
end
if input.clear then
  replace_run(run.id)
  call('UNLINK', prefix .. 'memos')
end
keep(input.memos)
run.finished, run.cleared = true, input.clear
save_run()
return pack(true)
