"""Keeps one output up with the item log, in whichever worker owns it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace

from silkline.engine import records
from silkline.engine.log_reader import POLL_UNOWNED, LogReader, after_dropping
from silkline.errors import OutputClosedError, OutputError, OutputUnreachableError
from silkline.outputs.protocol import OutputLostError, Place, Sink, for_sink
from silkline.outputs.threads import in_thread
from silkline.report import ListedRequest
from silkline.rules.item_log import item_of
from silkline.store.protocol import Duty, Record, Results, Snapshot, Store

log = logging.getLogger("silkline")
_BATCH = 500


class _Wait:
    """One spell of waiting for something that may pass."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._since: float | None = None

    def go_on(self, error: OutputError) -> None:
        """Say why at first, and raise `error` once the patience is used up."""
        if self._since is None:
            self._since = time.monotonic()
            log.warning("%s; waiting up to %g s", error, self._patience)
        if time.monotonic() - self._since >= self._patience:
            raise error

    def end(self) -> bool:
        """Whether there was a spell to end."""
        since, self._since = self._since, None
        return since is not None


async def patiently(ask: Callable[[], int], patience: float) -> int:
    """Ask an output something before it has a writer."""
    outage = _Wait(patience)
    while True:
        try:
            return await in_thread(ask)
        except OutputUnreachableError as error:
            outage.go_on(error)
            await asyncio.sleep(POLL_UNOWNED)


class OutputWriter(LogReader):
    """Claims an output's duty, writes what is new in the log, and saves how far it has got."""

    def __init__(self, sink: Sink, store: Store, run: str, patience: float) -> None:
        self.sink = sink
        self._duty = Duty(sink.name, output=True)
        self._store = store
        self._run = run
        self._is_open = False
        self._written_at = 0.0
        self._outage = _Wait(patience)
        self._orphaned = _Wait(patience)
        self._working: asyncio.Task[None] | None = None

    @property
    def duty(self) -> Duty:
        return self._duty

    async def catch_up(self) -> None:
        """Write all that is in the log, if this worker owns the output or can take it."""
        await self._in_turn(self._write)

    def _is_due(self, behind: int) -> bool:
        has_waited = time.monotonic() - self._written_at >= self.sink.gathers_for
        return behind >= _BATCH or (behind > 0 and has_waited)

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
                await self._shut()
                self._outage.go_on(error)
                await asyncio.sleep(POLL_UNOWNED)
            except OutputLostError as error:
                await self._give_up(error)
            except OutputClosedError as error:
                if error.rewind and not self._dropped(await self._store.snapshot()):
                    await self._save(Place(0))
                raise
            else:
                self._reached()
                return

    async def _give_up(self, error: OutputLostError) -> None:
        """Raise with advice that works. It returns if the output is no longer as we last knew."""
        snapshot = await self._store.snapshot()
        if not await self._confirm():
            return
        await self._shut()
        if not self._dropped(snapshot):
            raise error
        raise OutputError(f"{error.what}, {after_dropping(snapshot)}") from None

    def _reached(self) -> None:
        if self._outage.end() and self.duty.mine:
            log.warning("%s is back", self.sink.name)

    async def _write(self) -> None:
        while await self._own() and (items := await self._read(_BATCH)):
            if not await self._confirm():  # they may be from a log that has gone back in time
                continue
            written = await in_thread(self.sink.write, self._at, for_sink(self.sink, items))
            self._written_at = time.monotonic()
            self._reached()
            rejected = [
                self._rejection(item_of(items[index]), why) for index, why in written.rejected
            ]
            place = Place(self._at + len(items), written.mark)
            if await self._save(place, rejected=rejected) and len(items) < _BATCH:
                return

    async def _read(self, limit: int) -> list[bytes]:
        return await self._store.items(self._at, limit)

    def _rejection(self, item: bytes, why: str) -> Record:
        why = why[:300]
        message = f"{why}: {item[:1000].decode(errors='replace')}"
        log.error("%s cannot hold an item: %s", self.sink.name, why)
        return records.record(ListedRequest(url=self.sink.name, kind="output", message=message))

    async def _seal(self, publish: bool, done: bool) -> None:
        if await self._own():
            mark = await in_thread(self.sink.seal, publish)
            await self._save(Place(self._at, mark), done)
            await self._shut()

    @property
    def _at(self) -> int:
        return self.duty.position

    async def _own(self) -> bool:
        if self._is_open and not self.stale:
            return True
        self.stale = False
        await self._shut()
        name, output = self.duty.name, self.duty.output
        duties = (await self._store.snapshot()).duties
        self._duty = next((duty for duty in duties if duty.name == name), Duty(name, output))
        if self.duty.owner and not self.duty.mine:
            self._orphaned.end()
            return False
        if not self.sink.can_take(self.duty.mark):
            self._orphaned.go_on(
                OutputError(
                    f"{self.sink.name} was begun on another machine or in another folder, by a"
                    " worker that is gone; run the same command there to complete it"
                )
            )
            return False
        self._orphaned.end()
        self._duty = await self._store.claim(name, output)
        if self.duty.mine:
            place = await in_thread(self.sink.open, self._run, Place(self._at, self.duty.mark))
            self._is_open = True
            if place.position < self._dropped(await self._store.snapshot()):
                raise OutputLostError(
                    f"{self.sink.where(place.mark)} lacks this run's first items",
                    "run the same command to write them",
                )
            if await self._save(place):
                await in_thread(self.sink.undo)
        return self._is_open

    def _dropped(self, snapshot: Snapshot) -> int:
        """How many entries are no longer in the log."""
        return snapshot.dropped

    async def _confirm(self) -> bool:
        """Whether the output is still this worker's, in a store that has forgotten nothing."""
        return await self._save(Place(self._at, self.duty.mark))

    async def _save(
        self, place: Place, done: bool = False, rejected: list[Record] | None = None
    ) -> bool:
        duty = replace(self.duty, position=place.position, mark=place.mark, done=done, mine=True)
        duty.unsure = place.position - self.sink.sure_of(place)
        if await self._store.save(duty, Results(records=rejected) if rejected else None):
            self._duty = duty
            return True
        await self._shut()  # this worker was taken for dead, or the store is in doubt: look again
        return False

    async def _shut(self) -> None:
        if self._is_open:
            self._is_open = False
            await in_thread(self.sink.close)  # it may wait on a server that does not answer

    def close(self) -> None:
        if self._working and not self._working.done():
            self._working.cancel()  # its thread may still be writing, so the output stays open
        elif self._is_open:
            self._is_open = False
            self.sink.close()
