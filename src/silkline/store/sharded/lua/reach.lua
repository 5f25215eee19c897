#!lua flags=allow-oom
--uses shelves
-- In: keys, of the shelf of pages, which this run has use for if this shard has them. Out: true.

if gone then return false end
for _, key in ipairs(input.keys) do reach(key) end
return pack(true)
