#!lua flags=allow-oom
-- In: memos. Out: nothing.

if stored then keep(input.memos) end
return false
