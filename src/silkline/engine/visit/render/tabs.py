"""Which of a worker's leases have a claim on a tab, so that it takes no more than it can serve."""

from collections import Counter

from silkline.engine.batch import NextBatch
from silkline.options.settings import Settings
from silkline.store.protocol import Lease

_MOST_WAITING = 1000


class Tabs:
    """Only a count. The browser has the tabs themselves, and makes any page too many wait."""

    def __init__(self, settings: Settings, batch: NextBatch) -> None:
        self._count = settings.tabs
        self._most_waiting = min(settings.max_pages or _MOST_WAITING, _MOST_WAITING)
        self._waiting: dict[bytes, str] = {}  # the origin of each page that was fetched meanwhile
        self._waiting_at = Counter[str]()
        self._batch = batch
        self._claims: set[bytes] = set()

    @property
    def free(self) -> int:
        return max(0, self._count - len(self._claims))

    def take(self, lease: Lease) -> bool:
        """Whether the lease now has one. One that the store granted for a tab always does."""
        if lease.key in self._waiting:
            self._forget(lease.key)
        if lease.needs_tab or self.free:
            self._claims.add(lease.key)
        return lease.key in self._claims

    def release(self, lease: Lease) -> None:
        if lease.key in self._claims:
            self._claims.remove(lease.key)
            self._batch.wake()

    def note_waiting(self, lease: Lease) -> None:
        """For a page that has been fetched, and has gone back to the queue for want of a tab."""
        self._waiting[lease.key] = lease.origin
        self._waiting_at[lease.origin] += 1
        if len(self._waiting) > 10 * _MOST_WAITING:  # other workers have taken some
            self._forget(next(iter(self._waiting)))

    def has_a_backlog(self, origin: str) -> bool:
        return self._waiting_at.get(origin, 0) >= self._most_waiting and not self.free

    def _forget(self, key: bytes) -> None:
        origin = self._waiting.pop(key)
        self._waiting_at[origin] -= 1
        if not self._waiting_at[origin]:
            del self._waiting_at[origin]
