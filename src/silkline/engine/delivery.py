"""Keeps one output up with the item log, in whichever worker owns it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial

from silkline.engine import jobs
from silkline.errors import OutputClosedError, OutputError, OutputUnreachableError
from silkline.outputs.protocol import Place, Sink
from silkline.report import Note
from silkline.store.protocol import Duty, Harvest, Record, Store
from silkline.threads import in_thread

log = logging.getLogger("silkline")
_BATCH = 500
_POLL = 0.1
_POLL_UNOWNED = 0.5


class Delivery:
    def __init__(self, sink: Sink, store: Store, run: str, patience: float) -> None:
        self.sink = sink
        self.duty = Duty(sink.name, output=True)
        self.items = 0  # the length of the log, as the engine last saw it
        self.stale = False  # the store may have forgotten what it was last told
        self._store = store
        self._run = run
        self._patience = patience
        self._is_open = False
        self._stuck_since: float | None = None
        self._working: asyncio.Task[None] | None = None

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(_POLL if self.duty.mine else _POLL_UNOWNED)
            if self.duty.position < self.items or self.stale:
                await self.catch_up()

    async def catch_up(self) -> None:
        """Write all that is in the log, if this worker owns the output or can take it."""
        await self._in_turn(self._write)

    async def seal(self, publish: bool, done: bool) -> None:
        await self._in_turn(partial(self._seal, publish, done))

    async def _in_turn(self, step: Callable[[], Awaitable[None]]) -> None:
        """One step at a time, and each to its end: a write is never left without its mark."""
        while self._working and not self._working.done():
            await asyncio.wait([self._working])
        self._working = asyncio.create_task(self._patiently(step))
        self._working.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.shield(self._working)

    async def _patiently(self, step: Callable[[], Awaitable[None]]) -> None:
        while True:
            try:
                await step()
            except OutputUnreachableError as error:
                self._shut()
                if self._stuck_since is None:
                    log.warning("%s; waiting up to %g s", error, self._patience)
                self._wait_or_raise(error)
                await asyncio.sleep(_POLL_UNOWNED)
            except OutputClosedError as error:
                if error.rewind and not (await self._store.status()).dropped:
                    await self._save(Place(0))
                raise
            else:
                return

    def _wait_or_raise(self, error: OutputError) -> None:
        self._stuck_since = self._stuck_since or time.monotonic()
        if time.monotonic() - self._stuck_since >= self._patience:
            raise error

    async def _write(self) -> None:
        while await self._own() and (items := await self._store.items(self._at, _BATCH)):
            written = await in_thread(self.sink.write, self._at, items)
            self._stuck_since = None
            rejected = [self._rejection(items[index], why) for index, why in written.rejected]
            place = Place(self._at + len(items), written.mark)
            if await self._save(place, rejected=rejected) and len(items) < _BATCH:
                return

    def _rejection(self, item: bytes, why: str) -> Record:
        message = f"{why}: {item[:1000].decode(errors='replace')}"
        log.error("%s cannot hold an item: %s", self.sink.name, why)
        return jobs.record(Note(url=self.sink.name, kind="output", message=message), False)

    async def _seal(self, publish: bool, done: bool) -> None:
        if await self._own():
            mark = await in_thread(self.sink.seal, publish)
            await self._save(Place(self._at, mark), done)
            self._shut()

    @property
    def _at(self) -> int:
        return self.duty.position

    async def _own(self) -> bool:
        if self._is_open and not self.stale:
            return True
        self.stale = False
        self._shut()
        duties = (await self._store.status()).duties
        self.duty = next(
            (d for d in duties if d.name == self.sink.name), Duty(self.sink.name, True)
        )
        if self.duty.owner and not self.duty.mine:
            self._stuck_since = None
            return False
        if not self.sink.can_take(self.duty.mark):
            self._wait_or_raise(
                OutputError(
                    f"{self.sink.name} was begun on another machine or in another folder, by a"
                    " worker that is gone; run the same command there to complete it"
                )
            )
            return False
        self.duty = await self._store.claim(self.sink.name, output=True)
        if self.duty.mine:
            place = await in_thread(self.sink.open, self._run, Place(self._at, self.duty.mark))
            self._is_open = True
            await self._save(place)
        return self._is_open

    async def _save(
        self, place: Place, done: bool = False, rejected: list[Record] | None = None
    ) -> bool:
        duty = Duty(self.sink.name, True, self.duty.owner, place.position, place.mark, done, True)
        if await self._store.save(duty, Harvest(records=rejected) if rejected else None):
            self.duty = duty
            return True
        self._shut()  # this worker was taken for dead, or the store is in doubt: look again
        return False

    def _shut(self) -> None:
        if self._is_open:
            self._is_open = False
            self.sink.close()

    def close(self) -> None:
        if self._working and not self._working.done():
            self._working.cancel()  # its thread may still be writing, so the output stays open
        else:
            self._shut()
