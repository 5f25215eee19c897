#!lua flags=no-writes
-- In: nothing. Out: the parts of a Snapshot.

return pack({
  run.id, call('HMGET', crawl, 'definition', 'terms', 'verdict', 'baseline'), run.finished,
  run.cleared, run.halt, run.paused, run.trimmed, totals(), call('HGETALL', R .. 'counters'),
  workers(), call('HVALS', R .. 'duties'), call('SMEMBERS', prefix .. 'outputs'),
  run.settled_at, run.errors, run.by_domain or false, run.url_rule or 1, run.shards or 1,
})
