#!lua flags=no-writes
-- For the first shard. In: nothing. Out: the fields of Layout in store/sharded/layout.py.

return pack({
  run.id, run.began or 0, run.number or 0, run.by_depth, run.by_domain or false,
  run.is_fresh or false, run.cleared, run.finished, run.requests or 0, run.shards or 1,
  get(crawl, 'tags') or {},
})
