#!lua flags=allow-oom
-- In: the fields of Finishing. The first of several shards also gets its `posts` and the `requests`
-- of them all, as they were when all were idle. Out: whether the run has finished.

if gone or run.pending > 0 or run.active > 0 or run.items ~= input.items then
  return pack(false)
end
if input.posts and input.posts ~= (run.posts or 0) then return pack(false) end
for _, duty in ipairs(duties()) do
  local behind = duty.output and duty.position < run.items
  if duty.owner and (behind or not duty.done) then return pack(false) end
end
if run.finished and run.requests == input.requests and not input.replace then return pack(true) end

call('HSET', crawl, 'verdict', input.verdict)
if input.healthy_items then
  call('HSET', crawl, 'healthy_items', input.healthy_items)
else
  call('HDEL', crawl, 'healthy_items')
end
if input.clear then
  local began = run.began
  replace_run(run.id)
  run.began = began
  call('UNLINK', prefix .. 'memos')
end
keep(input.memos)
run.finished, run.cleared, run.requests = true, input.clear, input.requests
save_run()
return pack(true)
