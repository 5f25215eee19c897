"""Keeps one output up with the item log, in whichever worker owns it."""

import asyncio
import time

from silkline.errors import OutputError
from silkline.outputs.protocol import Place, Sink
from silkline.store.protocol import Duty, Store
from silkline.threads import in_thread

_BATCH = 500
_POLL = 0.1
_POLL_UNOWNED = 0.5


class Delivery:
    def __init__(self, sink: Sink, store: Store, run: str, patience: float) -> None:
        self.sink = sink
        self.duty = Duty(sink.name, output=True)
        self.items = 0  # the length of the log, as the engine last saw it
        self._store = store
        self._run = run
        self._patience = patience
        self._is_open = False
        self._orphaned: float | None = None
        self._lock = asyncio.Lock()

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(_POLL if self.duty.mine else _POLL_UNOWNED)
            if self.duty.position < self.items:
                await asyncio.shield(self.catch_up())  # a write is never left without its mark

    async def catch_up(self) -> None:
        """Write all that is in the log, if this worker owns the output or can take it."""
        async with self._lock:
            while await self._own() and (items := await self._store.items(self._at, _BATCH)):
                mark = await in_thread(self.sink.write, self._at, items)
                await self._save(Place(self._at + len(items), mark))
                if len(items) < _BATCH:
                    return

    async def seal(self, publish: bool, done: bool) -> None:
        async with self._lock:
            if await self._own():
                mark = await in_thread(self.sink.seal, publish)
                await self._save(Place(self._at, mark), done)
                self.close()

    @property
    def _at(self) -> int:
        return self.duty.position

    async def _own(self) -> bool:
        if self._is_open:
            return True
        duties = (await self._store.status()).duties
        self.duty = next((each for each in duties if each.name == self.sink.name), self.duty)
        if not self.duty.owner and not self.sink.can_take(self.duty.mark):
            self._wait_for_its_machine()
            return False
        self._orphaned = None
        if not self.duty.owner:
            self.duty = await self._store.claim(self.sink.name, output=True)
        if self.duty.mine:
            place = await in_thread(self.sink.open, self._run, Place(self._at, self.duty.mark))
            self._is_open = True
            await self._save(place)
        return self._is_open

    def _wait_for_its_machine(self) -> None:
        self._orphaned = self._orphaned or time.monotonic()
        if self._at < self.items and time.monotonic() - self._orphaned > self._patience:
            raise OutputError(
                f"{self.sink.name} was begun by a worker that is gone, on another machine or in"
                " another folder; run the same command there to complete it"
            )

    async def _save(self, place: Place, done: bool = False) -> None:
        self.duty.position, self.duty.mark, self.duty.done = place.position, place.mark, done
        if not await self._store.save(self.duty):  # this worker was taken for dead
            self.duty.mine = False
            self.close()

    def close(self) -> None:
        self._is_open = False
        self.sink.close()
