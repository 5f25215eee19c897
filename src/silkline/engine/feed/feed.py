"""The steps of the feed: compare as items come, weigh what is missing, release, and deliver."""

import asyncio

from silkline.engine.feed import closing, comparing
from silkline.engine.feed.feed_writer import FeedWriter
from silkline.engine.feed.ledger import DUTY, Ledger, Stage
from silkline.store.protocol import Duty, Snapshot

_POLL = 0.1
_POLL_UNOWNED = 0.5


def is_its_duty(duty: Duty) -> bool:
    return duty.name.startswith(DUTY)


class Feed:
    """It follows the item log as an output does. Every worker calls each step until it holds.

    A step does the work in the worker that keeps the ledger, and elsewhere says if it is done.
    """

    def __init__(self, book: Ledger, writers: list[FeedWriter]) -> None:
        self.writers = writers
        self.items = 0  # the length of the log, as the engine last saw it
        self.stale = False  # the store may have forgotten what it was last told
        self._book = book
        self._turn = asyncio.Lock()

    @property
    def duty(self) -> Duty:
        return self._book.duty

    @property
    def problems(self) -> list[str]:
        return list(comparing.problems(self._book.progress).values())

    async def open(self) -> None:
        """Take the outputs at the start, so that a wrong one shows at once and not at the end."""
        for writer in self.writers:
            await writer.catch_up()

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(_POLL if self.duty.mine else _POLL_UNOWNED)
            if self.duty.position < self.items or self.stale:
                await self.catch_up()

    async def catch_up(self) -> None:
        async with self._turn:
            if self.stale:
                self.stale = False
                for writer in self.writers:
                    writer.stale = True
            while await self._book.claim() and not await self._compare():
                pass

    async def _compare(self) -> bool:
        book = self._book
        if book.progress.stage is Stage.RELEASING and not await closing.release(book):
            return False
        return await comparing.begin(book) and await comparing.compare(book)

    async def weigh(self, snapshot: Snapshot) -> bool:
        """With the queue empty, as in `snapshot`. After True, the feed's counters are final."""
        async with self._turn:
            book = self._book
            is_mine = await book.claim()
            if book.duty.position < snapshot.totals.items or book.progress.stage is Stage.RELEASING:
                return False
            is_current = book.progress.weighed_at == closing.settled_at(snapshot)
            if is_current and book.progress.stage in (Stage.WEIGHED, Stage.RELEASED):
                return await book.save() if is_mine else book.duty.done
            return is_mine and await closing.weigh(book, snapshot)

    async def publish(self, is_healthy: bool) -> bool:
        """After `weigh`. What has been released is delivered even if the run has since gone bad."""
        async with self._turn:
            book = self._book
            if is_healthy and book.progress.stage is not Stage.RELEASED:
                is_ready = book.duty.mine and book.progress.stage is Stage.WEIGHED
                if not (is_ready and await closing.release(book)):
                    return False
            lines = book.progress.lines
            for writer in self.writers:
                if lines is None:
                    await writer.pass_over()
                    continue
                await writer.catch_up()
                if writer.duty.position >= lines:
                    await writer.seal(publish=True, done=True)
        return all(each.duty.done and each.duty.position >= (lines or 0) for each in self.writers)
