"""Notes each request's parent and how it ended, for the feed of changes."""

from dataclasses import dataclass

import msgspec

from silkline.engine.visit.attempt import Attempt
from silkline.engine.visit.doubts import doubt_about
from silkline.engine.visit.failures import is_a_failure
from silkline.rules import answers, lineage, redirects
from silkline.rules.job import Job, decode_job
from silkline.rules.lineage import Node, Visit
from silkline.store.protocol import Again, Failed, Moved, Outcome, Shelf, Store


@dataclass(frozen=True)
class Lineage:
    """The hop that ends a redirect is a child of the request that began it, and ends as it does."""

    store: Store
    run: str
    depth: int | None

    async def note(self, attempt: Attempt, outcome: Outcome) -> None:
        if (visit := self._visit(attempt, outcome)) is not None:
            is_new = visit is Visit.FAILED and await self._may_be_new(
                attempt.job, attempt.lease.host
            )
            self._shelve(attempt, outcome, visit, is_new)

    def note_at_once(self, attempt: Attempt, outcome: Outcome) -> None:
        """For a worker that is stopping, and has no time to ask what earlier runs made."""
        if (visit := self._visit(attempt, outcome)) is not None:
            self._shelve(attempt, outcome, visit, is_new=True)

    async def _may_be_new(self, job: Job, host: str) -> bool:
        """Whether no earlier run is known to have made a request."""
        if job.first:  # that has already written over whatever an earlier run left
            return True
        return await self.store.recall(Shelf.PAGES, [lineage.node_of(job)], host) == [b""]

    def _shelve(self, attempt: Attempt, outcome: Outcome, visit: Visit, is_new: bool) -> None:
        job, put = attempt.job, attempt.shelving.put
        first = job.asked
        parent = job.parent or (lineage.UNKNOWN if job.referrer else b"")
        target = b""
        if isinstance(outcome, Moved) and outcome.if_merged:
            target = lineage.node_of(decode_job(outcome.entry.payload))
        for each in filter(None, (job.first, job)):
            key, family = lineage.node_of(each), lineage.family_of(each.url)
            if key != parent:
                node = Node(parent, family, self.run, visit, target)
                put.append((Shelf.PAGES, key, msgspec.msgpack.encode(node)))
            parent = key
        if visit is Visit.FAILED and lineage.casts_doubt_on_its_family(first, is_new):
            put.append((Shelf.RUN, lineage.family_of(first.url), b"in doubt"))

    def _visit(self, attempt: Attempt, outcome: Outcome) -> Visit | None:
        """None if no request of the crawl's own has ended."""
        job, lease, status = attempt.job, attempt.lease, attempt.status or 0
        if isinstance(outcome, Again) or lease.login or lease.needs_probe or job.file:
            return None
        if status in answers.GONE:
            return Visit.GONE
        if is_a_failure(outcome) or status >= 500 or status == 429:
            return Visit.FAILED
        is_diverted = job.redirects and redirects.meets_an_obstacle(*job.redirects[0], job.url)
        is_cut = isinstance(outcome, Failed) and "skipped/trap" in outcome.record.counters
        if is_cut or is_diverted or attempt.losses or doubt_about(attempt, outcome):
            return Visit.DOUBTFUL
        return Visit.AT_DEPTH_LIMIT if lease.depth == self.depth else Visit.WORKED
