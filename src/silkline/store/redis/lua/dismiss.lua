#!lua flags=allow-oom
--uses seen queue
-- In: worker (its id). Out: nothing.

if stored then
  dismiss(input.worker)
  flush()
end
return false
