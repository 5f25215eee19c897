"""The crawl itself: settle what has finished, lease what is due, visit it."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any

from silkline.engine.batch import NextBatch
from silkline.engine.feed.feed import Feed
from silkline.engine.finish.finisher import Finisher
from silkline.engine.finish.worker_exit import WorkerExit
from silkline.engine.log_reader import LogReader
from silkline.engine.output_writer import OutputWriter
from silkline.engine.seeds.redis_key import RedisSeeds
from silkline.engine.seeds.spider_control import SpiderControl
from silkline.engine.seeds.start import StartSeeds
from silkline.engine.visit.bookings import Bookings
from silkline.engine.visit.deadline import Deadline
from silkline.engine.visit.login import Logins
from silkline.engine.visit.render.tabs import Tabs
from silkline.engine.visit.visitor import Visitor
from silkline.errors import NetworkError, OutputClosedError, OutputError, StoreError
from silkline.options.settings import Settings
from silkline.report import Ending, Totals
from silkline.rules import pace
from silkline.spider import tally
from silkline.store.protocol import SILENCE, SUSPECT, Batch, Store, Turn

GRACE = 2.0  # for requests in flight when a worker stops
MAX_LAG = 5000  # items that an output may fall behind before the crawl waits for it
_MOMENT = 1e-5
_POLL = 0.2
_POLL_SHARED = 0.05  # while other workers hold leases, and may free a host at any moment


@dataclass(kw_only=True, eq=False)
class Engine:
    """One worker's loop. `_crawl` is the whole of it; `run/wiring.py` supplies the parts."""

    store: Store
    settings: Settings
    batch: NextBatch
    visitor: Visitor
    bookings: Bookings
    tabs: Tabs
    logins: Logins
    deadline: Deadline
    start_seeds: StartSeeds
    redis_seeds: RedisSeeds | None
    control: SpiderControl
    writers: list[OutputWriter]
    feed: Feed | None
    finisher: Finisher
    max_pages: int | None  # a value of `Totals.pages`
    stop_at: float | None  # on the monotonic clock

    def __post_init__(self) -> None:
        self.totals = Totals()
        self._readers: list[LogReader] = [*self.writers, *filter(None, [self.feed])]
        self._paces = self.visitor.door.paces()
        self._workers = 1
        self._last_turn = math.inf  # on the store's clock
        self._busy_at = time.monotonic()
        self._visits: set[asyncio.Task[None]] = set()
        self._chores: set[asyncio.Task[None]] = set()  # all other tasks
        self._held: dict[bytes, str] = {}  # the host of each lease
        self._holds_a_suspect = False  # a request that may have killed workers is tried alone
        self._exit: WorkerExit | None = None
        self._error: BaseException | None = None

    def stop(self, why: WorkerExit) -> None:
        """Lease nothing more, and leave once what is in flight has had a moment to finish."""
        self._exit = self._exit or why
        self.deadline.cut_off_in(GRACE)
        self.batch.wake()

    async def run(self) -> WorkerExit:
        tally.counters.set(self.batch.counters)
        try:
            await self._open_spider()
            self.control.engine_task = asyncio.current_task()
            if self.feed:
                await self.feed.open()
            for reader in self._readers:
                await reader.catch_up()
                self._spawn(self._chores, reader.follow())
            self._spawn(self._chores, self.start_seeds.run())
            if self.redis_seeds:
                self._spawn(self._chores, self.redis_seeds.run(self.start_seeds.has_room))
            if self.stop_at:
                self._spawn(self._chores, self._time_limit(self.stop_at))
            return await self._leave(await self._crawl())
        except OutputClosedError as error:
            return WorkerExit(Ending.AT_LIMIT, str(error))
        except (NetworkError, OutputError, StoreError) as error:
            return WorkerExit(Ending.STOPPED, str(error))
        finally:
            await _cancel(self._chores | self._visits)
            self.bookings.close()

    async def _open_spider(self) -> None:
        opened = asyncio.Event()
        serving = asyncio.create_task(self._serve_errands_until(opened))
        try:
            if why := await self.control.open():
                self.stop(WorkerExit(Ending.STOPPED, why))
            opened.set()
            if self.bookings.was_asked.is_set():
                self.batch.wake()
                await serving
        finally:
            serving.cancel()

    async def _serve_errands_until(self, opened: asyncio.Event) -> None:
        """No page is leased while `on_open` runs, but what it waits for is."""
        try:
            await self.bookings.was_asked.wait()
            while not (opened.is_set() or self._exit):
                turn = await self._settle(want=0)
                if turn.halt or turn.gone:
                    break
                await self.batch.wait(self._rest(turn))
        finally:
            if not opened.is_set():
                self.bookings.close()

    async def _crawl(self) -> WorkerExit:
        while not self._exit:
            asked_at = time.monotonic()
            turn = await self._settle(want=self._room())
            for lease in turn.leases:
                self._spawn(self._visits, self.visitor.visit(lease, turn, asked_at))
            if why := await self._reason_to_leave(turn):
                self.stop(why)
            elif not self._exit:
                await self.batch.wait(self._rest(turn))
                if 0 < self.batch.settled < len(self._held):
                    await self.batch.linger()
        return self._exit

    async def _settle(self, want: int) -> Turn:
        """Commit the batch, lease up to `want` requests, and pass the store's news round."""
        if self.bookings.is_waiting:
            self.bookings.make_room()
        asked_at = time.monotonic()
        batch, offered, stored = self.batch.take()
        for settlement in batch.settlements:
            self._held.pop(settlement.key, None)
        turn = await self.store.settle(self._with_terms(batch, want))
        if turn.gone:
            return turn
        self.totals, self._workers, self.start_seeds.turn = turn.totals, turn.workers, turn
        stored.set()
        if turn.resync or turn.now - self._last_turn > SILENCE / 2:
            self._resync()
        self._last_turn = turn.now
        for key in offered.keys() - turn.lost:
            self.visitor.door.known.learn(offered[key])
        self.visitor.asking.sender.jars.update(turn.cookies, turn.all_cookies)
        self.bookings.grant(turn, asked_at)
        for reader in self._readers:
            reader.items = turn.totals.items
        if turn.log_in:
            self._spawn(self._chores, self.logins.begin(turn.session))
        for lease in turn.leases:
            self._held[lease.key] = lease.host
            if lease.needs_tab:
                self.tabs.take(lease)
            self._holds_a_suspect = lease.crashes >= SUSPECT and not lease.needs_probe
        return turn

    def _with_terms(self, batch: Batch, want: int) -> Batch:
        batch.want, batch.idle, batch.max_pages = want, not self._held, self.max_pages
        batch.per_host, batch.delay = self.settings.per_host, self.settings.delay * pace.MARGIN
        batch.paces = self._paces
        batch.tabs, batch.errands = self.tabs.free, self.bookings.wanted()
        if self._workers > 1:  # leave the others a chance at a host's slots
            most = max([batch.per_host, *(slots for _, slots in self._paces.values())])
            batch.share = math.ceil(most / self._workers)
            if not batch.delay:  # or a busy worker would take each slot back as it freed it
                batch.holding = dict(Counter(self._held.values()))
        return batch

    def _resync(self) -> None:
        """The store may have lost writes or taken this worker for dead: trust no memory of it."""
        self.visitor.door.known.forget()
        for reader in self._readers:
            reader.stale = True
        if self.start_seeds.done:
            self.start_seeds.done = False
            self._spawn(self._chores, self.start_seeds.run())

    def _room(self) -> int:
        """How many more requests this worker can take."""
        busy = len(self._held) - self.batch.settled
        lag = max((each.items - each.duty.position for each in self._readers), default=0)
        if (self._holds_a_suspect and busy) or lag > MAX_LAG:
            return 0
        return self.settings.concurrency - busy

    async def _reason_to_leave(self, turn: Turn) -> WorkerExit | None:
        totals, settings = turn.totals, self.settings
        seeded = self.start_seeds.done and (not self.redis_seeds or self.redis_seeds.is_empty)
        if turn.gone:
            return WorkerExit(Ending.FINISHED)
        if turn.halt:
            return WorkerExit(Ending.STOPPED, turn.halt)
        if self.control.limit and (totals.pending or settings.wait or not seeded):
            return WorkerExit(Ending.AT_LIMIT, self.control.limit)
        if seeded and not (totals.pending or totals.active):
            if await self._try_to_finish(totals):
                self._exit = WorkerExit(Ending.FINISHED)  # even if a signal came meanwhile
            return None
        self._busy_at = time.monotonic()
        is_at_limit = self.max_pages is not None and totals.pages >= self.max_pages
        if is_at_limit and totals.pending and not turn.held_items:
            return WorkerExit(Ending.AT_LIMIT, f"--max-pages {settings.max_pages}")
        return None

    async def _try_to_finish(self, totals: Totals) -> bool:
        if await self.control.has_more(totals.ended):
            return False
        idle = time.monotonic() - self._busy_at
        if self.settings.wait and idle < (self.settings.max_idle or math.inf):
            await self.finisher.publish_so_far(totals.ended)
            return False
        return await self.finisher.finish()

    def _rest(self, turn: Turn) -> float:
        """How long to wait before the next turn, if nothing finishes sooner."""
        is_shared = turn.totals.active > len(self._held) or self.bookings.is_waiting
        longest = _POLL_SHARED if is_shared else _POLL
        due_in = math.inf if turn.next_due is None else turn.next_due - turn.now
        # What is due and was not leased is waiting for something else, such as a free slot.
        return min(longest, due_in + 0.001) if due_in > _MOMENT else longest

    async def _time_limit(self, stop_at: float) -> None:
        await asyncio.sleep(stop_at - time.monotonic())
        self.stop(WorkerExit(Ending.AT_LIMIT, f"--max-time {self.settings.max_time:g}"))

    async def _leave(self, why: WorkerExit) -> WorkerExit:
        if why.ending is Ending.FINISHED:
            return why
        if self._visits:
            await asyncio.wait(self._visits, timeout=GRACE)
        await _cancel(self._visits | self._chores)
        if not isinstance(self._error, StoreError):
            await self._settle(want=0)
        if self._error:
            raise self._error
        if why.ending is Ending.AT_LIMIT:
            await self.finisher.list_failures_so_far()
        for writer in self.writers:
            await writer.catch_up()
            await writer.seal(publish=False, done=False)
        return why

    def _spawn(self, group: set[asyncio.Task[None]], work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        group.add(task)
        task.add_done_callback(self._on_done)

    def _on_done(self, task: asyncio.Task[None]) -> None:
        self._visits.discard(task)
        self._chores.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._error = self._error or error
            self.stop(WorkerExit(Ending.STOPPED, str(error)))


async def _cancel(tasks: set[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks, timeout=GRACE)
