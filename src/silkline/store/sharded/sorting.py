"""Sorts a batch by shard. A lease ends where it was granted; news of a host goes to its shard."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from msgspec.structs import replace

from silkline.store.protocol import (
    Batch,
    Cookies,
    Lease,
    OriginUpdate,
    Outcome,
    Results,
    Settlement,
)
from silkline.store.sharded.layout import MOST_SHARDS, Layout
from silkline.store.sharded.parcels import divide, divide_outcome, with_cookies

_NO_SEEDS = Results()


class _Grant(NamedTuple):
    """What held when a lease was granted."""

    session: int
    skew: float  # how far its shard's clock is ahead of the one that the engine is given


@dataclass
class Sorted:
    """A batch in `parts`, by shard. `of_the_run` goes to the first shard before any of them."""

    of_the_run: Batch
    parts: dict[int, Batch] = field(default_factory=lambda: defaultdict(Batch))
    lost: list[bytes] = field(default_factory=list)
    # Those that change cookies, with their shards and sessions. They are not yet in the parts.
    with_cookies: list[tuple[Settlement, int, int]] = field(default_factory=list)

    @property
    def cookies(self) -> list[tuple[int, Cookies]]:
        """As in `Whole`."""
        return [(session, each.cookies) for each, _, session in self.with_cookies]

    def cookies_were_kept(self, at: float) -> None:
        for settlement, shard, session in self.with_cookies:
            self.parts[shard].settlements.append(with_cookies(settlement, session, at))


def granter_of(lease: Lease) -> int:
    return lease.token % MOST_SHARDS


class Sorter:
    """Knows which shard granted each lease, by putting that shard's number into its token."""

    def __init__(self, layout: Layout) -> None:
        self.strays: dict[tuple[str, int | None], int] = {}  # see `Guests`
        self._layout = layout
        self._held: dict[tuple[bytes, int], _Grant] = {}

    def note(self, leases: list[Lease], shard: int, session: int, skew: float) -> list[Lease]:
        grant = _Grant(session, skew)
        for lease in leases:
            lease.token = lease.token * MOST_SHARDS + shard
            self._held[lease.key, lease.token] = grant
        return leases

    def sort(self, batch: Batch) -> Sorted:
        layout, found = self._layout, Sorted(self._of_the_run(batch))
        for update in batch.updates:
            self._sort_update(update, found.parts)
        for host_update in batch.host_updates:
            found.parts[layout.of_host(host_update.host)].host_updates.append(host_update)
        for vacating in batch.vacating:
            if grant := self._held.get((vacating.key, vacating.token)):
                token, shard = divmod(vacating.token, MOST_SHARDS)
                start = vacating.next_start and vacating.next_start + grant.skew
                found.parts[shard].vacating.append(replace(vacating, token=token, next_start=start))
        for settlement in batch.settlements:
            if not (grant := self._held.pop((settlement.key, settlement.token), None)):
                found.lost.append(settlement.key)
                continue
            token, shard = divmod(settlement.token, MOST_SHARDS)
            start = settlement.next_start and settlement.next_start + grant.skew
            outcome = cast(Outcome, divide_outcome(settlement.outcome, shard, layout))
            part = replace(settlement, token=token, next_start=start, outcome=outcome)
            if shard and part.cookies:
                found.with_cookies.append((part, shard, grant.session))
            else:
                found.parts[shard].settlements.append(part)
        # They are summed over the shards, so they need no call of their own.
        next(iter(found.parts.values()), found.of_the_run).counters = batch.counters
        return found

    def _of_the_run(self, batch: Batch) -> Batch:
        """Seeds go by way of the first shard, so they are kept whenever the duty's progress is."""
        layout = self._layout
        return Batch(
            memos=batch.memos,
            seeds=Results() if batch.seeds == _NO_SEEDS else divide(batch.seeds, 0, layout),
            login=batch.login,
            logged_out=batch.logged_out,
            halt=batch.halt,
            taken=[replace(each, results=divide(each.results, 0, layout)) for each in batch.taken],
            cookies=batch.cookies,
        )

    def _sort_update(self, update: OriginUpdate, parts: dict[int, Batch]) -> None:
        of_host = shard = self._layout.of_host(update.host)
        if update.origin:
            stray = self.strays.get((update.origin, update.version))
            shard = self._layout.of_origin(update.origin) if stray is None else stray
        if update.version and update.version < 0:
            update = replace(update, version=~update.version)
        parts[shard].updates.append(update)
        if shard != of_host and (update.pause or update.why):
            parts[of_host].updates.append(replace(update, origin=""))
