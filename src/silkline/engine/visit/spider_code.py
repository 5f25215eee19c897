"""Runs a callback or a hook for an attempt: against the clock, and with counters of its own."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass

from silkline.engine.batch import NextBatch
from silkline.engine.records import described
from silkline.engine.visit.attempt import Attempt
from silkline.engine.visit.bookings import Bookings
from silkline.engine.visit.deadline import Deadline
from silkline.spider import Spider, tally

running: ContextVar[tuple[Attempt, bool] | None] = ContextVar("silkline_running", default=None)
"""The attempt whose code this is, and whether that is a hook."""


@dataclass(frozen=True)
class SpiderCode:
    """What a callback counts is kept only if it returns. A hook often ends by raising."""

    spider: Spider
    deadline: Deadline
    bookings: Bookings
    batch: NextBatch

    def on_attempt(self, attempt: Attempt) -> None:
        try:
            self.spider.on_attempt(attempt.counters)
        except Exception as error:
            self.batch.halt(f"on_attempt() raised {described(error)}")

    async def run(
        self,
        attempt: Attempt,
        name: str,
        code: Callable[[], Awaitable[None]],
        is_hook: bool = False,
    ) -> None:
        counted = attempt.counters if is_hook else {}
        outer, outer_attempt = tally.counters.set(counted), running.set((attempt, is_hook))
        self.bookings.in_spider_code.add(attempt)
        try:
            await self.deadline.run(name, code)
        finally:
            self.bookings.in_spider_code.discard(attempt)
            running.reset(outer_attempt)
            tally.counters.reset(outer)
        if not is_hook:
            for counter in counted.items():
                attempt.count(*counter)
