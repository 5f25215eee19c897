"""From a leased request to its verdict: hooks, memory, the wire, the browser, walls, statuses."""

import os
from dataclasses import dataclass

from silkline.engine.visit import hops
from silkline.engine.visit.attempt import Attempt, Problem
from silkline.engine.visit.bookings import Bookings
from silkline.engine.visit.hooks import Hooks
from silkline.engine.visit.memory.page_memory import PageMemory
from silkline.engine.visit.pacing import Pacing
from silkline.engine.visit.raised import Raised
from silkline.engine.visit.render.rendering import Rendering
from silkline.engine.visit.replies import Replies
from silkline.engine.visit.robots_probe import RobotsProbe
from silkline.engine.visit.sender import Sender
from silkline.engine.visit.wall_probe import WallProbe
from silkline.engine.visit.walls import Walls
from silkline.engine.visit.withheld import Kept
from silkline.fetch.protocol import Call, Fault, Reply
from silkline.rules import urls
from silkline.rules.job import Job
from silkline.spider import Spider
from silkline.spider.response import Response
from silkline.store.protocol import Again, Moved, Outcome


@dataclass(frozen=True)
class Asking:
    """The part of a visit that a page, a file and an errand all share."""

    spider: Spider
    robots: RobotsProbe
    sender: Sender
    hooks: Hooks
    bookings: Bookings
    pacing: Pacing
    rendering: Rendering
    walls: Walls
    wall_probe: WallProbe
    replies: Replies
    raised: Raised
    memory: PageMemory | None

    async def probe(self, attempt: Attempt) -> Outcome | Problem | None:
        """Use the lease for a probe, if that is what it is for."""
        if wall := attempt.condition.wall:
            self.walls.hear(attempt)
        if not attempt.lease.needs_probe:
            return None
        try:
            if wall and wall.is_open_question:
                return await self.wall_probe.probe(attempt, wall)
            return await self.robots.probe(attempt)
        finally:
            attempt.hooked = None  # that was not the leased request

    async def ask(self, attempt: Attempt) -> Outcome | Problem | Response:
        """A `Response` is for the callback."""
        if attempt.lease.needs_tab:
            self.rendering.browser.require()
        elif put_off := self.rendering.put_off(attempt):
            return put_off
        kept = self.walls.withheld.take(attempt)
        result: Reply | Fault | Outcome | Problem
        if kept and kept.reply.hooked:  # the hooks have had their turn
            attempt.hooked = kept.reply.hooked
        if attempt.hooked or not self.spider.has_hooks():
            result = await self._get(attempt, kept)
        else:
            result = await self._get_through_hooks(attempt, kept)
        if not isinstance(result, Reply | Fault):
            return result
        withheld = await self.walls.screen(attempt, result, kept.parked_at if kept else None)
        return withheld or self.replies.judge(attempt, result)

    async def _get(self, attempt: Attempt, kept: Kept | None) -> Reply | Fault | Again | Moved:
        call = self.sender.calls.prepare_page(attempt, attempt.job_as_sent)
        result: Reply | Fault | None
        result = await self.memory.answer(attempt, call) if self.memory else None
        if kept:
            result = kept.reply
        elif not (result := result or await self._send(attempt, call)):
            return Again()
        if isinstance(result, Fault):
            return result
        return hops.back(attempt, result) or await self.rendering.render(attempt, result)

    async def _send(self, attempt: Attempt, call: Call) -> Reply | Fault | None:
        if result := await self.sender.send_page(attempt, call):
            self.pacing.observe(attempt, result)
        return self.memory.completed(attempt, result) if result and self.memory else result

    async def _get_through_hooks(
        self, attempt: Attempt, kept: Kept | None
    ) -> Reply | Fault | Outcome | Problem:
        result: Reply | Fault | Outcome | Problem | None
        try:
            result = await self.hooks.before_send(attempt, attempt.job)
        except (Exception, SystemExit) as error:
            return await self.raised.after_hook(attempt, error, None)
        if not result and attempt.job_as_sent.url != attempt.job.url:
            result = await self._refusal(attempt, attempt.job_as_sent)
        result = result or await self._get(attempt, kept)
        if not isinstance(result, Reply | Fault):
            return result
        reply = result if isinstance(result, Reply) else None
        try:
            changed = await self.hooks.after(attempt, result, attempt.job)
        except (Exception, SystemExit) as error:
            return await self.raised.after_hook(attempt, error, reply)
        if reply and changed.status != reply.status:
            self.replies.overruled(attempt, reply)
        return changed

    async def _refusal(self, attempt: Attempt, changed: Job) -> Problem | None:
        """Why the URL that a hook has chosen may not be asked for, by its own origin's rules."""
        if urls.origin_of(changed.url) == attempt.lease.origin:
            return await self.robots.disallowed(attempt, changed.url)
        self.bookings.vacate(attempt)
        entry = attempt.door.entry(changed, os.urandom(urls.KEY_BYTES))
        while True:
            there = await self.bookings.attempt_at(entry)
            there.skips_hooks = True
            with self.bookings.held(there):
                result = await self.probe(there) or await self.robots.refusal(there)
            if result is None or isinstance(result, Problem):
                return result
            if isinstance(result, Again) and result.payload:
                entry.payload = result.payload
