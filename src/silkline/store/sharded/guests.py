"""Leases that one shard has granted for a host whose pace another keeps.

They are few: the steps of a login, a robots.txt that redirects to another host, and a failure that
is retried from before its redirects. Each is held back until the host's own shard has booked an
errand for it, and the two then end together.
"""

from itertools import islice

from msgspec.structs import replace

from silkline.store.protocol import Again, Batch, Errand, Lease, Settlement, Turn, Vacating
from silkline.store.sharded.layout import Layout
from silkline.store.sharded.sorting import Sorter, granter_of

_ERRAND = b"for a guest "


class Guests:
    """One worker's guests. `before` changes each batch for them, and `after` each turn.

    What a reply shows of an origin must go to the shard that granted the lease. So a guest from a
    shard other than its origin's is among the sorter's `strays`, and its version is inverted.
    """

    def __init__(self, layout: Layout, sorter: Sorter) -> None:
        self._layout = layout
        self._sorter = sorter
        self._waiting: dict[bytes, Lease] = {}  # by the key of its errand
        self._out: dict[tuple[bytes, int], tuple[Lease, Lease]] = {}  # guests and their errands

    def forget(self) -> None:
        """Their worker has been dismissed."""
        self._waiting.clear()
        self._out.clear()

    def granters_for(self, origin: str) -> set[int]:
        return {granter_of(guest) for guest, _ in self._out.values() if guest.origin == origin}

    def before(self, batch: Batch) -> Batch:
        """A copy of the batch, with all that its guests need."""
        self._sorter.strays = {
            (guest.origin, version): granter_of(guest)
            for guest, _ in self._out.values()
            for version in ([guest.version, None] if guest.needs_probe else [guest.version])
            if guest.version < 0
        }
        if not (self._waiting or self._out):
            return batch
        settlements, vacating = list(batch.settlements), list(batch.vacating)
        for each in batch.vacating:
            if out := self._out.get((each.key, each.token)):
                vacating.append(Vacating(out[1].key, out[1].token, each.next_start))
        for ended in batch.settlements:
            if out := self._out.pop((ended.key, ended.token), None):
                settlements.append(Settlement(out[1].key, out[1].token, Again(), ended.next_start))
        if not batch.want:  # the worker may be leaving
            settlements += [Settlement(g.key, g.token, Again()) for g in self._waiting.values()]
            self._waiting.clear()
        errands = [self._errand_for(each) for each in islice(self._waiting.values(), batch.want)]
        return replace(
            batch,
            settlements=settlements,
            vacating=vacating,
            errands=[*batch.errands, *errands],
            want=batch.want - len(errands),
            idle=batch.idle and not errands,
        )

    def _errand_for(self, guest: Lease) -> Errand:
        is_its_own = self._layout.of_origin(guest.origin) == self._layout.of_host(guest.host)
        origin = guest.origin if is_its_own else guest.host
        return Errand(_ERRAND + guest.key, origin, guest.host, may_probe=False)

    def after(self, turn: Turn) -> list[Errand]:
        """Take new guests out of a turn and put in those that are booked. Returns what to book."""
        layout, leases, new = self._layout, [], []
        for lease in turn.leases:
            granter = granter_of(lease)
            if granter == layout.of_host(lease.host) or (lease.key, lease.token) in self._out:
                leases.append(lease)
            else:
                if granter != layout.of_origin(lease.origin):
                    lease.version = ~lease.version
                self._waiting[_ERRAND + lease.key] = lease
                new.append(self._errand_for(lease))
        for errand in [each for each in turn.errands if each.key in self._waiting]:
            turn.errands.remove(errand)
            guest = self._waiting.pop(errand.key)
            guest.gap, guest.slowed = max(guest.gap, errand.gap), errand.slowed
            guest.slots, guest.host_version = errand.slots, errand.host_version
            self._out[guest.key, guest.token] = guest, errand
            leases.append(guest)
        turn.leases = leases
        turn.lost = [key for key in turn.lost if not key.startswith(_ERRAND)]
        return new
