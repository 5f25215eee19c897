"""Notes each request's parent and whether it failed, for the feed of changes."""

from dataclasses import dataclass

import msgspec

from silkline.engine.visit.attempt import Attempt
from silkline.rules import lineage
from silkline.rules.job import Job
from silkline.rules.lineage import Node
from silkline.store.protocol import Again, Failed, Outcome, Shelf, Store

decode_node = msgspec.msgpack.Decoder(Node).decode


@dataclass(frozen=True)
class Tracing:
    """The hop that ends a redirect is a child of the request that began it, and shares its fate."""

    store: Store
    run: str

    async def note(self, attempt: Attempt, outcome: Outcome) -> None:
        job, status = attempt.job, attempt.status or 0
        if isinstance(outcome, Again) or attempt.lease.login or attempt.lease.needs_probe:
            return
        is_gone = status in (404, 410)
        is_listed = isinstance(outcome, Failed) and not outcome.record.skipped
        has_failed = (is_listed and not is_gone) or status >= 500 or status == 429
        parent = job.parent
        for each in filter(None, (job.first, job)):
            if (key := lineage.node_of(each)) != parent:
                node = Node(parent, lineage.shape_of(each.url), self.run, is_gone=is_gone)
                if has_failed:
                    await self._fail(attempt, each, key, node)
                attempt.shelving.put.append((Shelf.PAGES, key, msgspec.msgpack.encode(node)))
            parent = key

    async def _fail(self, attempt: Attempt, job: Job, key: bytes, node: Node) -> None:
        (stored,) = await self.store.recall(Shelf.PAGES, [key])
        last = decode_node(stored) if stored else None
        node.failures = max(1, last.failures + (last.run != self.run)) if last else 1
        if lineage.casts_doubt_on_its_shape(job, last is None, node.failures):
            attempt.shelving.put.append((Shelf.RUN, node.shape, b"in doubt"))
