"""What outputs and the feed of changes share: each follows the item log as a duty."""

import asyncio
from abc import ABC, abstractmethod

from silkline.store.protocol import Duty, Snapshot

_POLL = 0.1
POLL_UNOWNED = 0.5


class LogReader(ABC):
    """The engine sets `items` and `stale`, and stops leasing while a reader is far behind."""

    items = 0  # the length of the log, as the engine last saw it
    stale = False  # the store may have forgotten what it was last told

    @property
    @abstractmethod
    def duty(self) -> Duty:
        """As this worker last saw it."""

    @abstractmethod
    async def catch_up(self) -> None:
        """Read all that is in the log, if this worker owns the duty or can take it."""

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(_POLL if self.duty.mine else POLL_UNOWNED)
            if self._is_due(self.items - self.duty.position) or self.stale:
                await self.catch_up()

    def _is_due(self, behind: int) -> bool:
        return behind > 0


def after_dropping(snapshot: Snapshot) -> str:
    """The end of an error, for a reader that needs items which are no longer in the log."""
    flag = "--again" if snapshot.finished else "--fresh, once every worker has stopped,"
    return (
        "and Redis has dropped the items that were already written;"
        f" add {flag} to crawl from the start"
    )
