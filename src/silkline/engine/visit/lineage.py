"""Notes each request's parent and how it ended, for the feed of changes."""

from dataclasses import dataclass

import msgspec

from silkline.engine.visit.attempt import Attempt
from silkline.engine.visit.doubts import doubt_about
from silkline.rules import answers, lineage, redirects
from silkline.rules.job import decode_job
from silkline.rules.lineage import Node, Visit
from silkline.store.protocol import Again, Failed, Moved, Outcome, Shelf, Store


@dataclass(frozen=True)
class Lineage:
    """The hop that ends a redirect is a child of the request that began it, and ends as it does."""

    store: Store
    run: str
    depth: int | None

    async def may_be_new(self, attempt: Attempt, outcome: Outcome) -> bool:
        """Whether a request has failed that no earlier run is known to have made."""
        if self._visit(attempt, outcome) is not Visit.FAILED:
            return False
        if attempt.job.first:  # that has already written over whatever an earlier run left
            return True
        return await self.store.recall(Shelf.PAGES, [lineage.node_of(attempt.job)]) == [b""]

    def note(self, attempt: Attempt, outcome: Outcome, is_new: bool) -> None:
        job, lease, put = attempt.job, attempt.lease, attempt.shelving.put
        if isinstance(outcome, Again) or lease.login or lease.needs_probe:
            return
        visit, first = self._visit(attempt, outcome), job.first or job
        parent = job.parent or (lineage.UNKNOWN if job.referrer else b"")
        target = b""
        if isinstance(outcome, Moved) and outcome.if_merged:
            target = lineage.node_of(decode_job(outcome.entry.payload))
        for each in filter(None, (job.first, job)):
            key, shape = lineage.node_of(each), lineage.shape_of(each.url)
            if key != parent:
                node = Node(parent, shape, self.run, visit, target)
                put.append((Shelf.PAGES, key, msgspec.msgpack.encode(node)))
            parent = key
        if visit is Visit.FAILED and lineage.casts_doubt_on_its_shape(first, is_new):
            put.append((Shelf.RUN, lineage.shape_of(first.url), b"in doubt"))

    def _visit(self, attempt: Attempt, outcome: Outcome) -> Visit:
        job, status = attempt.job, attempt.status or 0
        if status in answers.GONE:
            return Visit.GONE
        is_listed = isinstance(outcome, Failed) and not outcome.record.skipped
        if not isinstance(outcome, Again) and (is_listed or status >= 500 or status == 429):
            return Visit.FAILED
        is_diverted = job.redirects and redirects.meets_an_obstacle(*job.redirects[0], job.url)
        if is_diverted or attempt.losses or doubt_about(attempt, outcome):
            return Visit.DOUBTFUL
        return Visit.AT_DEPTH_LIMIT if attempt.lease.depth == self.depth else Visit.WORKED
