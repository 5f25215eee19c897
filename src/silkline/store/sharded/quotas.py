"""Which shards a worker asks for requests, and for how many each."""

import time
from collections.abc import Mapping

from silkline.store.protocol import Batch
from silkline.store.sharded.shard import Shard


def due(shards: list[Shard], parts: Mapping[int, Batch], has_tabs: bool) -> list[Shard]:
    """Those that may have something to lease, the longest waiting first. `parts` may free slots."""
    if suspects := [shard for shard in shards if shard.has_a_suspect]:
        return suspects[:1]  # nothing else is leased, so that the worker comes to be idle
    now, since = time.monotonic(), {}
    for shard in shards:
        standing = shard.standing
        at = shard.when(standing.due)
        if has_tabs and standing.uses_tabs and standing.totals.pending:  # it is never due for one
            since[shard] = min(at, shard.leased_at)
        elif at <= now or shard.index in parts:
            since[shard] = min(at, now)
    return sorted(since, key=since.__getitem__)


def longest_unasked(shards: list[Shard], before: float) -> list[Shard]:
    """At most one busy shard, as another worker may have freed a slot there."""
    busy = [shard for shard in shards if shard.standing.is_busy and shard.leased_at < before]
    return sorted(busy, key=lambda shard: shard.leased_at)[:1]


def share_out(
    want: int, shards: list[Shard], parts: Mapping[int, Batch], terms: Batch
) -> dict[Shard, int]:
    """The first few are each asked for all that they may have, so that a call carries more."""
    if any(shard.standing.uses_tabs or shard.has_a_suspect for shard in shards):
        return {shards[0]: want}  # the worker's tabs, or its idleness, can be offered to only one
    quotas, each_origin = {}, 1 if terms.delay else terms.per_host
    for shard in shards:
        freed = len(parts[shard.index].settlements) if shard.index in parts else 0
        quotas[shard] = min(want, max(1, shard.standing.ready * each_origin + freed))
        if not (want := want - quotas[shard]):
            break
    spare, odd = divmod(want, len(quotas) or 1)
    return {shard: quota + spare + (at < odd) for at, (shard, quota) in enumerate(quotas.items())}
