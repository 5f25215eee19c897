"""Leases for requests that are in no queue, and the slots that waiting pages give up for them.

A callback that waits for a request of its own still holds its page's lease. If it kept the slot
too, a host whose slots were all held in that way would never be free to answer any of them.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from silkline.engine.batch import NextBatch
from silkline.engine.door import Door
from silkline.engine.visit.attempt import Attempt
from silkline.errors import Stop
from silkline.store.protocol import Again, Entry, Errand, Lease, Outcome, Turn, Vacating

_CLOSED = "the crawl has stopped, so no request can be waited for"
_PROBE_FIRST = 2.0  # seconds that errands wait for another's probe, which may be waiting for them


class Bookings:
    """The loop asks the store for `wanted()` with each batch, and passes its answer to `grant`."""

    def __init__(self, door: Door, batch: NextBatch, per_host: int) -> None:
        self.in_spider_code: set[Attempt] = set()
        self.was_asked = asyncio.Event()
        self._is_closed = False
        self._door = door
        self._batch = batch
        self._per_host = per_host
        self._waiting: dict[bytes, tuple[Errand, asyncio.Future[tuple[Lease, Turn, float]]]] = {}
        self._probing: dict[str, float] = {}  # origins, and until when they are waited for

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    def wanted(self) -> list[Errand]:
        """The first few for each origin, in order of arrival."""
        if not self._waiting:
            return []
        found, taken, now = [], Counter[str](), time.monotonic()
        for errand, _ in self._waiting.values():
            is_held = errand.may_probe and self._probing.get(errand.origin, 0) > now
            if not is_held and taken[errand.origin] < self._per_host:
                taken[errand.origin] += 1
                found.append(errand)
        return found

    def grant(self, turn: Turn, asked_at: float) -> None:
        for lease in turn.errands:
            _, granted = self._waiting.pop(lease.key, (None, None))
            if granted and not granted.cancelled():
                granted.set_result((lease, turn, asked_at))
                if lease.needs_probe:
                    self._probing[lease.origin] = asked_at + _PROBE_FIRST
            else:
                self._batch.end_errand(lease)

    def close(self) -> None:
        self._is_closed = True
        for _, granted in self._waiting.values():
            if not granted.done():
                granted.set_exception(Stop(_CLOSED))
        self._waiting.clear()

    def make_room(self) -> None:
        """Any page that is in the spider's hands may be waiting for what an errand will bring."""
        for attempt in self.in_spider_code:
            self.vacate(attempt)

    def vacate(self, attempt: Attempt) -> None:
        if attempt.has_slot:
            attempt.has_slot = False
            self._batch.vacate(Vacating(attempt.lease.key, attempt.lease.token, attempt.next_start))

    async def attempt_at(self, entry: Entry, may_probe: bool = True) -> Attempt:
        """Wait for the host's pace. The attempt must then be `held`."""
        if self._is_closed:
            raise Stop(_CLOSED)
        granted = asyncio.get_running_loop().create_future()
        self._waiting[entry.key] = Errand(entry.key, entry.origin, entry.host, may_probe), granted
        self.was_asked.set()
        self._batch.wake()
        try:
            lease, turn, asked_at = await granted
        except asyncio.CancelledError:
            self._waiting.pop(entry.key, None)
            if not (granted.cancelled() or granted.exception()):
                self._end(granted.result()[0])
            raise
        lease = replace(lease, payload=entry.payload, depth=entry.depth)
        return Attempt(lease, turn, asked_at, self._door, merge_redirects=False)

    def _end(
        self, lease: Lease, attempt: Attempt | None = None, outcome: Outcome | None = None
    ) -> None:
        if lease.needs_probe:
            self._probing.pop(lease.origin, None)
        settlement = attempt.settlement(outcome or Again()) if attempt else None
        self._batch.end_errand(lease, settlement)

    @contextmanager
    def held(self, attempt: Attempt) -> Iterator[list[Outcome]]:
        """Settles an errand's attempt at the end, with the outcome that is put in the list."""
        outcomes: list[Outcome] = []
        try:
            yield outcomes
        finally:
            self._end(attempt.lease, attempt, *outcomes)
