"""The steps of a visit, in order: whether to send a request, its reply, and its callback."""

import asyncio
from dataclasses import dataclass

from silkline.engine.batch import NextBatch
from silkline.engine.door import Door
from silkline.engine.seeds.origins import SeedOrigins
from silkline.engine.visit import failures
from silkline.engine.visit.asking import Asking
from silkline.engine.visit.attempt import Attempt, Problem
from silkline.engine.visit.budgets import Budgets
from silkline.engine.visit.callbacks import Callbacks
from silkline.engine.visit.downloads import Downloads
from silkline.engine.visit.lineage import Lineage
from silkline.engine.visit.memory.page_memory import PageMemory
from silkline.engine.visit.memory.recalled import Recalled
from silkline.engine.visit.spider_code import SpiderCode
from silkline.errors import NetworkError, OutputError
from silkline.spider import Spider
from silkline.spider.response import Response
from silkline.store.protocol import Done, Lease, Moved, Outcome, Results, Turn

MAX_CRASHES = 4


@dataclass(frozen=True)
class Visitor:
    """Turns each lease into exactly one outcome, and adds that to the next batch."""

    spider: Spider
    door: Door
    seed_origins: SeedOrigins
    asking: Asking
    code: SpiderCode
    callbacks: Callbacks
    budgets: Budgets
    downloads: Downloads
    memory: PageMemory | None
    lineage: Lineage | None
    batch: NextBatch

    async def visit(self, lease: Lease, turn: Turn, leased_at: float) -> None:
        attempt = Attempt(lease, turn, leased_at, self.door, self.spider.merge_redirects)
        try:
            self._settle(attempt, await self._outcome(attempt))
        except (asyncio.CancelledError, OutputError, NetworkError) as error:  # it is stopping
            stopping = Problem("crashed", "the crawl stopped while this was in flight")
            outcome = failures.put_back(attempt, stopping)
            if self.lineage:
                self.lineage.note_at_once(attempt, outcome)
            self._settle(attempt, outcome)
            if not isinstance(error, asyncio.CancelledError):
                raise

    async def _outcome(self, attempt: Attempt) -> Outcome:
        if attempt.job.added or attempt.job.from_redis:
            await self.seed_origins.look_up(attempt.job)
        result: Outcome | Problem | Response = (  # the first step to give a result ends the chain
            await self.asking.probe(attempt)
            or self._fingerprint(attempt)
            or _crashes(attempt)
            or _superseded(attempt)
            or attempt.too_early()
            or self.downloads.refusal(attempt)
            or await self.asking.robots.refusal(attempt)
            or await self.budgets.refusal(attempt)
            or await self.asking.ask(attempt)
        )
        is_a_file = bool(attempt.job.file)
        if isinstance(result, Response):
            take = self.downloads.keep if is_a_file else self.callbacks.call_back
            result = await take(attempt, result)
        if self.memory:
            result = self.memory.objection(attempt, result) or result
        if isinstance(result, Problem):
            fail = self.downloads.failed if is_a_file else self.callbacks.call_errback
            result = await fail(attempt, result, await self._stand_in(attempt, result))
        if is_a_file:
            self.downloads.note(attempt, result)
        self.asking.walls.note_outcome(attempt, result)
        if self.memory:
            self.memory.keeping.note(attempt, result)
        if self.lineage:
            await self.lineage.note(attempt, result)
        return result

    async def _stand_in(self, attempt: Attempt, problem: Problem) -> Recalled | None:
        found = await self.memory.stand_in(attempt, problem) if self.memory else None
        # An origin that was given up on fails its pages before its robots.txt is applied.
        is_allowed = found and await self.asking.robots.allows(attempt, attempt.job.url)
        return found if is_allowed else None

    def _fingerprint(self, attempt: Attempt) -> Moved | Problem | None:
        """A seed from `silkline add` takes the key that the spider gives it, and may be dropped."""
        job, lease = attempt.job, attempt.lease
        if not job.needs_fingerprint:
            return None
        job.needs_fingerprint = False
        try:
            key = self.door.key(job)
        except Exception as error:
            return Problem.raised(error)
        return None if key == lease.key else Moved(attempt.entry(job, key))

    def _settle(self, attempt: Attempt, outcome: Outcome) -> None:
        self.asking.rendering.tabs.release(attempt.lease)
        self.code.on_attempt(attempt)
        self.batch.settle(attempt.settlement(outcome), attempt.offered)


def _crashes(attempt: Attempt) -> Outcome | Problem | None:
    """A request that was in a dead worker's hands is not sent again if that may do harm."""
    crashes = attempt.lease.crashes
    if crashes < (MAX_CRASHES if attempt.job.idempotent else 1):
        return None
    if attempt.lease.login:  # its login has already started over
        return Done(Results())
    if not attempt.job.idempotent:
        return Problem("crashed", "its worker died")
    return Problem("crashed", f"{crashes} workers died while they held it")


def _superseded(attempt: Attempt) -> Outcome | None:
    """A step of an abandoned login is dropped, and a hop that is no longer wanted goes back."""
    if attempt.lease.login not in (0, attempt.session):
        return Done(Results())
    # After a new login, a redirect from before it may have been to the login page.
    is_stale = attempt.first_session != attempt.session and attempt.beginning is not attempt.job
    return attempt.start_over() if is_stale or attempt.job.restart else None
