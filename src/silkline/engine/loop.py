"""The crawl itself: settle what has finished, lease what is due, visit it."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any, Literal

from silkline.engine.conclusion import Conclusion
from silkline.engine.control import Control
from silkline.engine.deadline import Deadline
from silkline.engine.delivery import Delivery
from silkline.engine.handover import Parts
from silkline.engine.inbox import Inbox
from silkline.engine.seeder import Seeder
from silkline.engine.visit import Visit
from silkline.engine.wire import Ticket
from silkline.errors import OutputClosedError, OutputError, StoreError
from silkline.report import Totals
from silkline.rules import pace
from silkline.spider import tally
from silkline.store.protocol import SILENCE, SUSPECT, Store, Turn

GRACE = 2.0  # for requests in flight when a worker stops
MAX_LAG = 5000  # items that an output may fall behind before the crawl waits for it
_MOMENT = 1e-5
_POLL = 0.2
_POLL_SHARED = 0.05  # while other workers hold leases, and may free a host at any moment


@dataclass(frozen=True)
class End:
    """Why a worker left."""

    kind: Literal["finished", "limit", "stopped", "interrupted"]
    reason: str | None = None
    signal: int = 0


class Engine:
    def __init__(
        self,
        store: Store,
        parts: Parts,
        control: Control,
        seeder: Seeder,
        inbox: Inbox | None,
        deliveries: list[Delivery],
        conclusion: Conclusion,
        deadline: Deadline,
        max_pages: int | None,
        stop_at: float | None,
    ) -> None:
        """`max_pages` is a value of `Totals.pages`, and `stop_at` is on the monotonic clock."""
        self.totals = Totals()
        self._store = store
        self._parts = parts
        self._settings = parts.spider.settings
        self._outbox = parts.outbox
        self._control = control
        self._seeder = seeder
        self._deliveries = deliveries
        self._deadline = deadline
        self._max_pages = max_pages
        self._stop_at = stop_at
        self._inbox = inbox
        self._conclusion = conclusion
        self._workers = 1
        self._last_turn = math.inf  # on the store's clock
        self._busy_at = time.monotonic()
        self._visits: set[asyncio.Task[None]] = set()
        self._chores: set[asyncio.Task[None]] = set()
        self._held: dict[bytes, str] = {}  # the host of each lease
        self._alone = False
        self._end: End | None = None
        self._error: BaseException | None = None

    def stop(self, end: End) -> None:
        """Lease nothing more, and leave once what is in flight has had a moment to finish."""
        self._end = self._end or end
        self._deadline.cutoff = min(self._deadline.cutoff, time.monotonic() + GRACE)
        self._outbox.wake()

    async def run(self) -> End:
        tally.counters.set(self._outbox.counters)
        try:
            for delivery in self._deliveries:
                await delivery.catch_up()
                self._spawn(self._chores, delivery.follow())
            self._spawn(self._chores, self._seeder.run())
            if self._inbox:
                self._spawn(self._chores, self._inbox.run(self._seeder.has_room))
            if self._stop_at:
                self._spawn(self._chores, self._time_limit(self._stop_at))
            await self._crawl()
            return await self._leave()
        except (OutputError, StoreError) as error:
            return _end_for(error)
        finally:
            await _cancel(self._chores | self._visits)

    async def _crawl(self) -> None:
        while not self._end:
            turn = await self._exchange(self._room())
            await self._decide(turn)
            if not self._end:
                await self._outbox.wait(self._rest(turn))
                if 0 < len(self._outbox.batch.settlements) < len(self._held):
                    await self._outbox.linger()

    async def _exchange(self, want: int) -> Turn:
        batch, offered, sent = self._outbox.take()
        for settlement in batch.settlements:
            self._held.pop(settlement.key, None)
        batch.want, batch.idle, batch.max_pages = want, not self._held, self._max_pages
        batch.per_host, batch.delay = self._settings.per_host, self._settings.delay * pace.MARGIN
        if self._workers > 1:  # leave the others a chance at a host's slots
            batch.share = math.ceil(batch.per_host / self._workers)
            if not batch.delay:  # or a busy worker would take each slot back as it freed it
                batch.holding = dict(Counter(self._held.values()))
        asked_at = time.monotonic()
        turn = await self._store.settle(batch)
        if turn.gone:
            return turn
        self.totals, self._workers, self._seeder.turn = turn.totals, turn.workers, turn
        sent.set()
        if turn.resync or turn.now - self._last_turn > SILENCE / 2:
            self._resync()
        self._last_turn = turn.now
        for key in offered.keys() - turn.lost:
            self._parts.jobs.known.learn(offered[key])
        self._parts.wire.jar.update(turn.cookies)
        for delivery in self._deliveries:
            delivery.items = turn.totals.items
        if turn.log_in:
            self._spawn(self._chores, self._parts.logins.begin(turn.session))
        for lease in turn.leases:
            self._held[lease.key] = lease.host
            self._alone = lease.crashes >= SUSPECT and not lease.needs_robots
            ticket = Ticket(lease, turn.now, asked_at, turn.session)
            self._spawn(self._visits, Visit(self._parts, ticket).run())
        return turn

    def _resync(self) -> None:
        """The store may have lost writes or taken this worker for dead: trust no memory of it."""
        self._parts.jobs.known.forget()
        for delivery in self._deliveries:
            delivery.stale = True
        if self._seeder.done:
            self._seeder.done = False
            self._spawn(self._chores, self._seeder.run())

    def _room(self) -> int:
        busy = len(self._held) - len(self._outbox.batch.settlements)
        lag = max((each.items - each.duty.position for each in self._deliveries), default=0)
        if (self._alone and busy) or lag > MAX_LAG:
            return 0
        return self._settings.concurrency - busy

    async def _decide(self, turn: Turn) -> None:
        totals, settings = turn.totals, self._settings
        seeded = self._seeder.done and (not self._inbox or self._inbox.is_empty)
        drained = seeded and not (totals.pending or totals.active)
        if not drained:
            self._busy_at = time.monotonic()
        if turn.gone:
            self.stop(End("finished"))
        elif turn.halt:
            self.stop(End("stopped", turn.halt))
        elif self._control.limit and (totals.pending or settings.wait or not seeded):
            self.stop(End("limit", self._control.limit))
        elif drained:
            if await self._control.has_more(totals.ended):
                return
            if settings.wait and time.monotonic() - self._busy_at < (settings.max_idle or math.inf):
                await self._conclusion.publish_so_far(totals.ended)
            elif await self._conclusion.finish():
                self._end = End("finished")
        elif self._max_pages is not None and totals.pages >= self._max_pages and totals.pending:
            self.stop(End("limit", f"--max-pages {settings.max_pages}"))

    def _rest(self, turn: Turn) -> float:
        longest = _POLL_SHARED if turn.totals.active > len(self._held) else _POLL
        due_in = math.inf if turn.next_due is None else turn.next_due - turn.now
        # What is due and was not leased is waiting for something else, such as a free slot.
        return min(longest, due_in + 0.001) if due_in > _MOMENT else longest

    async def _time_limit(self, stop_at: float) -> None:
        await asyncio.sleep(stop_at - time.monotonic())
        self.stop(End("limit", f"--max-time {self._settings.max_time:g}"))

    async def _leave(self) -> End:
        assert self._end
        if self._end.kind == "finished":
            return self._end
        if self._visits:
            await asyncio.wait(self._visits, timeout=GRACE)
        await _cancel(self._visits | self._chores)
        if not isinstance(self._error, StoreError):
            await self._exchange(want=0)
        if self._error:
            raise self._error
        for delivery in self._deliveries:
            await delivery.catch_up()
            await delivery.seal(publish=False, done=False)
        return self._end

    def _spawn(self, group: set[asyncio.Task[None]], work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        group.add(task)
        task.add_done_callback(self._on_done)

    def _on_done(self, task: asyncio.Task[None]) -> None:
        self._visits.discard(task)
        self._chores.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._error = self._error or error
            self.stop(End("stopped", str(error)))


def _end_for(error: Exception) -> End:
    return End("limit" if isinstance(error, OutputClosedError) else "stopped", str(error))


async def _cancel(tasks: set[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks, timeout=GRACE)
