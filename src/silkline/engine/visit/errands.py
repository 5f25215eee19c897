"""Fetches a request that a spider is waiting for, by the same rules as any in the queue.

It is kept nowhere. If the worker is killed, its page is fetched again and asks for it again.
"""

import asyncio
from dataclasses import dataclass

from msgspec.structs import replace

from silkline.engine import records
from silkline.engine.batch import NextBatch
from silkline.engine.door import Door
from silkline.engine.visit import failures, spider_code
from silkline.engine.visit.asking import Asking
from silkline.engine.visit.attempt import Attempt, Problem
from silkline.engine.visit.bookings import Bookings
from silkline.engine.visit.responses import failure_of
from silkline.spider.request import Request
from silkline.spider.response import Failure, Response
from silkline.store.protocol import Again, Done, Entry, Moved, Outcome, Results


@dataclass(frozen=True)
class Errands:
    """Each attempt, hop and probe has a lease of its own from `Bookings`."""

    door: Door
    bookings: Bookings
    asking: Asking
    code: spider_code.SpiderCode
    batch: NextBatch

    async def fetch(self, request: Request) -> Response | Failure:
        page, is_from_hook = spider_code.running.get() or (None, False)
        entry = self.door.errand(request, page.job if page else None)
        # A probe goes through the hooks too, and so might wait for this very request.
        may_probe = not is_from_hook
        return await asyncio.create_task(self._fetch(entry, may_probe))

    async def _fetch(self, entry: Entry, may_probe: bool) -> Response | Failure:
        wait = 0.0
        while True:
            with self.code.deadline.excusing():
                await asyncio.sleep(wait)
                attempt, wait = await self.bookings.attempt_at(entry, may_probe), 0.0
            with self.bookings.held(attempt) as outcomes:
                result = await self._result(attempt, may_probe)
                outcomes.append(outcome := self._outcome(attempt, result))
            match outcome:
                case Again(wait, payload):
                    entry.payload = payload or entry.payload
                case Moved(next_entry):
                    entry = next_entry
                case _:
                    break
        if attempt.cookies:  # they come back with the store's answer
            await self.batch.stored()
        if isinstance(result, Response):
            result.attempts = attempt.history.sent
            return result
        if not isinstance(result, Problem):
            result = Problem("rejected", "the crawl is stopping")
        return failure_of(attempt, result)

    async def _result(self, attempt: Attempt, may_probe: bool) -> Outcome | Problem | Response:
        if not self.door.is_in_scope(replace(attempt.job, aside=False)):
            return Problem("scope", "out of scope", skipped=True)
        is_known = may_probe or attempt.condition.robots_read_at
        return (
            await self.asking.probe(attempt)
            or attempt.too_early()
            or (await self.asking.robots.refusal(attempt) if is_known else None)
            or await self.asking.ask(attempt)
        )

    def _outcome(self, attempt: Attempt, result: Outcome | Problem | Response) -> Outcome:
        if isinstance(result, Response):
            result = Done(Results(), is_page=False)
        elif isinstance(result, Problem):
            result = failures.failed(attempt, result, Results(), records.trace(result.error))
            result.record.retry = None  # what was waiting for it will not be
        if self.asking.memory:
            self.asking.memory.keeping.note(attempt, result)
        self.code.on_attempt(attempt)
        return result
