"""What a worker has finished and not yet told the store."""

import asyncio
from typing import NamedTuple

import msgspec

from silkline.rules import pace
from silkline.rules.load import Pace
from silkline.rules.origins import Change
from silkline.store.protocol import (
    Again,
    Batch,
    HostUpdate,
    Lease,
    Login,
    OriginUpdate,
    Results,
    Settlement,
    TakenSeed,
    Vacating,
)

_TICKS_TO_A_CALLBACK = 3  # of the event loop, from a readable socket


class Outgoing(NamedTuple):
    """A batch on its way to the store."""

    batch: Batch
    offered: dict[bytes, dict[str, int]]  # the links that each of its pages queues, by lease key
    stored: asyncio.Event  # to be set once the store has it


class NextBatch:
    """Every part of the engine adds to the batch through these methods, which wake the loop."""

    def __init__(self) -> None:
        self.counters: dict[str, int] = {}  # from outside any callback
        self._filled = asyncio.Event()
        self._begin()

    def _begin(self) -> None:
        self._batch = Batch()
        self._offered: dict[bytes, dict[str, int]] = {}
        self.settled = 0  # how many leases from the queue it ends
        self._stored = asyncio.Event()

    def settle(self, settlement: Settlement, offered: dict[str, int]) -> None:
        self._batch.settlements.append(settlement)
        self.settled += 1
        if offered:
            self._offered[settlement.key] = offered
        self.wake()

    def end_errand(self, lease: Lease, settlement: Settlement | None = None) -> None:
        self._batch.settlements.append(settlement or Settlement(lease.key, lease.token, Again()))
        self.wake()

    def vacate(self, vacating: Vacating) -> None:
        self._batch.vacating.append(vacating)
        self.wake()

    def update_origin(
        self,
        lease: Lease,
        change: Change,
        *,
        why: str | None = None,
        via: str | None = None,
        robots: bytes | None = None,
    ) -> None:
        """Tell every worker what a reply showed, without waiting for its page's callback."""
        condition = change.condition
        self._batch.updates.append(
            OriginUpdate(
                lease.origin,
                lease.host,
                None if lease.needs_probe else lease.version,
                msgspec.msgpack.encode(condition),
                gap=condition.crawl_delay * pace.MARGIN,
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
        if condition.given_up:  # so that `--retry-failed` does not begin at the slowest pace
            self.update_pace(lease, Pace())
        self.wake()

    def pause_host(self, host: str, seconds: float, why: str) -> None:
        """For a host that may have no queue. No origin has this name, so only the pause applies."""
        self._batch.updates.append(OriginUpdate("", host, None, b"", pause=seconds, why=why))
        self.wake()

    def update_pace(self, lease: Lease, new: Pace) -> None:
        self._batch.host_updates.append(HostUpdate(lease.host, lease.host_version, *new))
        self.wake()

    def keep(self, name: str, value: bytes) -> None:
        """For this run and later ones; see `Store.memo`."""
        self._batch.memos[name] = value

    def add_seeds(self, results: Results) -> None:
        seeds = self._batch.seeds
        seeds.entries += results.entries
        seeds.records += results.records
        seeds.links += results.links
        seeds.held += results.held
        self.wake()

    def take_from_redis(self, seed: TakenSeed) -> None:
        self._batch.taken.append(seed)
        self.wake()

    def log_in(self, login: Login) -> None:
        self._batch.login = login
        self.wake()

    def log_out(self, session: int) -> None:
        self._batch.logged_out = max(self._batch.logged_out, session)
        self.wake()

    def halt(self, reason: str) -> None:
        """Stop every worker. The first reason stands."""
        self._batch.halt = self._batch.halt or reason
        self.wake()

    @property
    def seeds(self) -> int:
        return len(self._batch.seeds.entries) + len(self._batch.seeds.held)

    @property
    def affects_the_verdict(self) -> bool:
        return bool(self.seeds or self._batch.halt or self.counters)

    def is_pausing(self, host: str) -> bool:
        return any(update.pause and update.host == host for update in self._batch.updates)

    def take(self) -> Outgoing:
        self._batch.counters = self.counters.copy()
        outgoing = Outgoing(self._batch, self._offered, self._stored)
        self.counters.clear()
        self._filled.clear()
        self._begin()
        return outgoing

    async def stored(self, hurry: bool = True) -> None:
        """Wait until the store has what is in the batch now."""
        if hurry:
            self.wake()
        await self._stored.wait()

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

    async def linger(self) -> None:
        """Let the replies that have already arrived join the batch: a turn has a fixed cost."""
        for _ in range(_TICKS_TO_A_CALLBACK):
            if not self._batch.updates:  # a pause must not wait
                await asyncio.sleep(0)
