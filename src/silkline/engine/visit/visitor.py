"""The steps of a visit, in order: whether to send a request, its reply, and its callback."""

import asyncio
from dataclasses import dataclass

from silkline.engine.batch import NextBatch
from silkline.engine.door import Door
from silkline.engine.records import described
from silkline.engine.seeds.origins import SeedOrigins
from silkline.engine.visit import failures, hops
from silkline.engine.visit.attempt import Attempt, Problem
from silkline.engine.visit.callbacks import Callbacks
from silkline.engine.visit.lineage import Lineage
from silkline.engine.visit.memory.page_memory import PageMemory
from silkline.engine.visit.memory.recalled import Recalled
from silkline.engine.visit.pacing import Pacing
from silkline.engine.visit.render.rendering import Rendering
from silkline.engine.visit.replies import Replies
from silkline.engine.visit.robots_probe import RobotsProbe
from silkline.engine.visit.sender import Sender
from silkline.engine.visit.wall_probe import WallProbe
from silkline.engine.visit.walls import Walls
from silkline.errors import NetworkError, OutputError
from silkline.fetch.protocol import Call, Fault, Reply
from silkline.spider import Spider
from silkline.spider.response import Response
from silkline.store.protocol import Again, Done, Lease, Moved, Outcome, Results, Turn

MAX_CRASHES = 4


@dataclass(frozen=True)
class Visitor:
    """Turns each lease into exactly one outcome, and adds that to the next batch."""

    spider: Spider
    door: Door
    seed_origins: SeedOrigins
    robots: RobotsProbe
    sender: Sender
    pacing: Pacing
    rendering: Rendering
    walls: Walls
    wall_probe: WallProbe
    replies: Replies
    callbacks: Callbacks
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
        result: Outcome | Problem | Response
        if wall := attempt.condition.wall:
            self.walls.hear(attempt)
        if attempt.lease.needs_probe and wall and wall.is_open_question:
            result = await self.wall_probe.probe(attempt, wall)
        elif attempt.lease.needs_probe:
            result = await self.robots.probe(attempt)
        else:  # the first step to give a result ends the chain
            result = (
                self._fingerprint(attempt)
                or _crashes(attempt)
                or _superseded(attempt)
                or _too_early(attempt)
                or await self.robots.refusal(attempt)
                or await self._ask(attempt)
            )
        if isinstance(result, Response):
            result = await self.callbacks.call_back(attempt, result)
        if self.memory:
            result = self.memory.objection(attempt, result) or result
        if isinstance(result, Problem):
            copy = await self._stand_in(attempt, result)
            result = await self.callbacks.call_errback(attempt, result, copy)
        self.walls.note_outcome(attempt, result)
        if self.memory:
            self.memory.keeping.note(attempt, result)
        if self.lineage:
            await self.lineage.note(attempt, result)
        return result

    async def _ask(self, attempt: Attempt) -> Outcome | Problem | Response:
        result: Reply | Fault | Moved | None
        if attempt.lease.needs_tab:
            self.rendering.browser.require()
        elif put_off := self.rendering.put_off(attempt):
            return put_off
        call = self.sender.prepare_page(attempt, attempt.job)
        result = await self.memory.answer(attempt, call) if self.memory else None
        if kept := self.walls.withheld.take(attempt):
            result = kept.reply
        elif not (result := result or await self._send(attempt, call)):
            return Again()
        if isinstance(result, Reply):
            result = hops.back(attempt, result) or await self.rendering.render(attempt, result)
        if isinstance(result, Moved):
            return result
        withheld = await self.walls.screen(attempt, result, kept.parked_at if kept else None)
        return withheld or self.replies.judge(attempt, result)

    async def _send(self, attempt: Attempt, call: Call) -> Reply | Fault | None:
        if result := await self.sender.send_page(attempt, call):
            self.pacing.observe(attempt, result)
        return self.memory.completed(attempt, result) if result and self.memory else result

    async def _stand_in(self, attempt: Attempt, problem: Problem) -> Recalled | None:
        found = await self.memory.stand_in(attempt, problem) if self.memory else None
        # An origin that was given up on fails its pages before its robots.txt is applied.
        return found if found and await self.robots.allows(attempt, attempt.job.url) else None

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
        self.rendering.tabs.release(attempt.lease)
        try:
            self.spider.on_attempt(attempt.counters)
        except Exception as error:
            self.batch.halt(f"on_attempt() raised {described(error)}")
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


def _too_early(attempt: Attempt) -> Again | None:
    """A redirect's Retry-After holds for its target, on whatever host that is."""
    wait = attempt.job.not_before and attempt.job.not_before - attempt.store_time()
    return Again(wait) if wait > 0 else None


def _superseded(attempt: Attempt) -> Outcome | None:
    """A step of an abandoned login is dropped, and a hop that is no longer wanted goes back."""
    if attempt.lease.login not in (0, attempt.session):
        return Done(Results())
    # After a new login, a redirect from before it may have been to the login page.
    is_stale = attempt.first_session != attempt.session and attempt.beginning is not attempt.job
    return attempt.start_over() if is_stale or attempt.job.restart else None
