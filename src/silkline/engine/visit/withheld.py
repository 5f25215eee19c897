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
    parked_at: float | None  # on the monotonic clock, if it only waits to see the next replies


class Withheld:
    """What is dropped from here, or lost with the worker, is simply asked for again."""

    def __init__(self) -> None:
        self._kept: dict[bytes, Kept] = {}
        self._bytes = 0

    def keep(self, attempt: Attempt, reply: Reply, parked_at: float | None = None) -> None:
        kept = Kept(reply, attempt.condition.walls, attempt.session, parked_at)
        self._kept[attempt.lease.key] = kept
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
    calls = reply.rendition.calls if reply.rendition else ()
    body = reply.file.head if reply.file else reply.body
    return len(body) + _OVERHEAD + sum(len(call.reply_body) for call in calls)
