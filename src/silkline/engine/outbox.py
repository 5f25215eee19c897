"""What a worker has finished and not yet told the store."""

import asyncio

from silkline.engine.jobs import encode
from silkline.rules import pace
from silkline.rules.origins import Change
from silkline.store.protocol import Batch, Lease, OriginUpdate, Settlement

_TICKS_TO_A_CALLBACK = 3  # of the event loop, from a readable socket


class Outbox:
    def __init__(self) -> None:
        self.batch = Batch()
        self.counters: dict[str, int] = {}  # from outside any callback
        self._offered: dict[bytes, dict[str, int]] = {}
        self._filled = asyncio.Event()
        self._sent = asyncio.Event()

    def settle(self, settlement: Settlement, offered: dict[str, int]) -> None:
        self.batch.settlements.append(settlement)
        if offered:
            self._offered[settlement.key] = offered
        self.wake()

    def publish(
        self,
        lease: Lease,
        change: Change,
        *,
        why: str | None = None,
        via: str | None = None,
        robots: bytes | None = None,
    ) -> None:
        """Send news of an origin without waiting for its page's callback."""
        condition = change.condition
        self.batch.updates.append(
            OriginUpdate(
                lease.origin,
                lease.host,
                None if lease.needs_robots else lease.version,
                encode(condition),
                gap=max(condition.slowed, condition.crawl_delay) * pace.MARGIN,
                pause=change.pause,
                hold=change.hold,
                open_for=change.open_for,
                good=change.good,
                shut=condition.given_up is not None,
                via=via,
                robots=robots,
                why=why,
            )
        )
        self.wake()

    def is_pausing(self, host: str) -> bool:
        return any(update.pause and update.host == host for update in self.batch.updates)

    async def sent(self, hurry: bool = True) -> None:
        """Wait until the store has what is in the batch now."""
        if hurry:
            self.wake()
        await self._sent.wait()

    def take(self) -> tuple[Batch, dict[bytes, dict[str, int]], asyncio.Event]:
        """The batch, the URLs that each of its pages offers, and an event for when it is sent."""
        taken = self.batch, self._offered, self._sent
        self._sent = asyncio.Event()
        self.batch.counters = self.counters.copy()
        self.counters.clear()
        self.batch, self._offered = Batch(), {}
        self._filled.clear()
        return taken

    async def linger(self) -> None:
        """Let the replies that have already arrived join the batch: a turn has a fixed cost."""
        for _ in range(_TICKS_TO_A_CALLBACK):
            if not self.batch.updates:
                await asyncio.sleep(0)

    def wake(self) -> None:
        self._filled.set()

    async def wait(self, seconds: float) -> None:
        """Until there is something to tell, and at least until other tasks have had a turn."""
        if self._filled.is_set():
            await asyncio.sleep(0)
            return
        timer = asyncio.get_running_loop().call_later(seconds, self.wake)
        await self._filled.wait()
        timer.cancel()
