#!lua flags=allow-oom
--uses queue
-- In: worker (its id). Out: nothing.

if stored then
  dismiss(input.worker)
  -- One that is reaped for its silence keeps this, since it may yet send its last batch again.
  call('DEL', R .. 'turn:' .. input.worker)
  flush()
end
return false
