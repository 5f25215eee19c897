"""The steps of the feed: compare as items come, weigh what is missing, release, and deliver."""

import asyncio

from silkline.engine.feed import closing, comparing
from silkline.engine.feed.feed_writer import FeedWriter
from silkline.engine.feed.ledger import Ledger, Stage
from silkline.engine.log_reader import LogReader
from silkline.store.protocol import Duty, Snapshot


class Feed(LogReader):
    """Follows the item log as an output does. Every worker calls each step until it is True.

    A step does the work in the worker that keeps the ledger, and elsewhere says if it is done.
    """

    def __init__(self, ledger: Ledger, writers: list[FeedWriter]) -> None:
        self.writers = writers
        self._ledger = ledger
        self._lock = asyncio.Lock()

    @property
    def duty(self) -> Duty:
        return self._ledger.duty

    @property
    def problems(self) -> list[str]:
        return list(comparing.problems(self._ledger.progress).values())

    async def open(self) -> None:
        """Take the outputs at the start, so that a wrong one shows at once and not at the end."""
        for writer in self.writers:
            await writer.catch_up()

    async def catch_up(self) -> None:
        async with self._lock:
            if self.stale:
                self.stale = False
                for writer in self.writers:
                    writer.stale = True
            while await self._ledger.claim() and not await self._compare():
                pass

    async def _compare(self) -> bool:
        ledger = self._ledger
        if ledger.progress.stage is Stage.RELEASING and not await closing.release(ledger):
            return False
        return await comparing.begin(ledger) and await comparing.compare(ledger)

    async def weigh(self, snapshot: Snapshot) -> bool:
        """With the queue empty, as in `snapshot`. After True, the feed's counters are final."""
        async with self._lock:
            ledger = self._ledger
            is_mine = await ledger.claim()
            if (
                ledger.duty.position < snapshot.totals.items
                or ledger.progress.stage is Stage.RELEASING
            ):
                return False
            is_current = ledger.progress.weighed_at == closing.settled_at(snapshot)
            if is_current and ledger.progress.stage in (Stage.WEIGHED, Stage.RELEASED):
                return await ledger.save() if is_mine else ledger.duty.done
            return is_mine and await closing.weigh(ledger, snapshot)

    async def publish(self, is_healthy: bool) -> bool:
        """After `weigh`. What has been released is delivered even if the run has since gone bad."""
        async with self._lock:
            ledger = self._ledger
            if is_healthy and ledger.progress.stage is not Stage.RELEASED:
                is_ready = ledger.duty.mine and ledger.progress.stage is Stage.WEIGHED
                if not (is_ready and await closing.release(ledger)):
                    return False
            lines = ledger.progress.lines
            for writer in self.writers:
                if lines is None:
                    await writer.pass_over()
                    continue
                await writer.catch_up()
                if writer.duty.position >= lines:
                    await writer.seal(publish=True, done=True)
        return all(each.duty.done and each.duty.position >= (lines or 0) for each in self.writers)
