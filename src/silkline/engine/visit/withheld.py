"""Replies that wait for a verdict on a wall, or for a tab, so that they cost no second request."""

from typing import NamedTuple

from silkline.engine.visit.attempt import Attempt
from silkline.fetch.protocol import Reply

_MOST_BYTES = 32 << 20
_OVERHEAD = 4096


class Kept(NamedTuple):
    """A reply whose request has gone back to the queue."""

    reply: Reply
    walls: int  # how many its origin had had
    session: int
    is_parked: bool  # it only waits to see what the next replies are


class Withheld:
    """What is dropped from here, or lost with the worker, is simply asked for again."""

    def __init__(self) -> None:
        self._kept: dict[bytes, Kept] = {}
        self._bytes = 0

    def keep(
        self, attempt: Attempt, reply: Reply, is_parked: bool, key: bytes | None = None
    ) -> None:
        """It is for the attempt's own request, unless there is a `key`."""
        if (key := key or attempt.lease.key) in self._kept:
            self._pop(key)
        self._kept[key] = Kept(reply, attempt.condition.walls, attempt.session, is_parked)
        self._bytes += _size(reply)
        while self._bytes > _MOST_BYTES:
            self._pop(next(iter(self._kept)))

    def take(self, attempt: Attempt) -> Kept | None:
        """The attempt's earlier reply, unless there has been a wall or a login since."""
        if attempt.lease.key not in self._kept:
            return None
        kept = self._pop(attempt.lease.key)
        is_current = (kept.walls, kept.session) == (attempt.condition.walls, attempt.session)
        return kept if is_current else None

    def _pop(self, key: bytes) -> Kept:
        kept = self._kept.pop(key)
        self._bytes -= _size(kept.reply)
        return kept


def _size(reply: Reply) -> int:
    size, rendition = len(reply.body) + _OVERHEAD, reply.rendition
    if rendition and rendition.departure and rendition.departure.page:
        return size + _size(rendition.departure.page)
    return size + (sum(len(call.reply_body) for call in rendition.calls) if rendition else 0)
