"""Which of a worker's leases have a claim on a tab, so that it takes no more than it can serve."""

from silkline.engine.batch import NextBatch
from silkline.store.protocol import Lease


class Tabs:
    """Only a count. The browser has the tabs themselves, and makes any page too many wait."""

    def __init__(self, count: int, batch: NextBatch) -> None:
        self._count = count
        self._batch = batch
        self._claims: set[bytes] = set()

    @property
    def free(self) -> int:
        return max(0, self._count - len(self._claims))

    def take(self, lease: Lease) -> bool:
        """Whether the lease now has one. One that the store granted for a tab always does."""
        if lease.needs_tab or self.free:
            self._claims.add(lease.key)
        return lease.key in self._claims

    def release(self, lease: Lease) -> None:
        if lease.key in self._claims:
            self._claims.remove(lease.key)
            self._batch.wake()
