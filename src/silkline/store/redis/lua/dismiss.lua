#!lua flags=allow-oom
--uses seen queue
-- In: {a worker's id}. Out: nothing.

if stored then
  dismiss(input[1])
  flush()
end
return false
