"""Outputs that cannot take an item back, since a reader may already have it.

Such an output keeps a journal of the identities that it has given out, and the store's mark says
how long that journal was. Whatever the journal has beyond the mark was given out without the store
knowing, so the output is ahead by those items, and leaves each out once when it comes again.
Nothing is left out otherwise, so equal items and repeated requests all get through.
"""

import logging
import os
from collections import Counter
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from silkline.outputs.protocol import Place, SinkDefaults, Written
from silkline.rules.item_log import IDENTITY_BYTES, identity_of, item_of

log = logging.getLogger("silkline")
REMEMBERED = 100_000  # identities in a journal


class Recalled(NamedTuple):
    """The end of a journal."""

    length: int  # of the whole journal
    identities: bytes  # those that were asked for, or the last `REMEMBERED` of them
    position: int = 0  # the furthest that the output has been in the item log


class _Mark(msgspec.Struct):
    """A point in a journal, and what the output was then ahead by."""

    journal: str
    length: int = 0
    ahead: bytes = b""
    floor: int = 0  # items up to this position were given out, and are not in the journal
    for_good: Place | None = None  # an earlier one, for an output that may itself go back in time


_decode = msgspec.msgpack.Decoder(_Mark).decode


class Irrevocable(SinkDefaults):
    """See `silkline.outputs.protocol.Sink`. A subclass gives items out and keeps the journal."""

    reads_identities = True
    _journal = ""  # its name, if not every worker has the same one
    _may_go_back = False  # with its journal

    def _recall(self, run: str, after: int) -> Recalled:
        raise NotImplementedError

    def _give(self, items: list[bytes], identities: bytes, after: int, position: int) -> None:
        """Give items out, and add to a journal of length `after`. They take us to `position`."""
        raise NotImplementedError

    def _held_for_good(self, place: Place, is_last: bool) -> Place | None:
        """`place` has just been reached. Returns it, an earlier one, or None for no news."""
        raise NotImplementedError

    def sure_of(self, place: Place) -> int:
        for_good = _decode(place.mark).for_good if place.mark else None
        return for_good.position if for_good else place.position

    def open(self, run: str, place: Place) -> Place:
        mark = _decode(place.mark) if place.mark else _Mark(self._journal)
        length, identities, position = self._recall(run, mark.length)
        if length < mark.length and mark.for_good and mark.journal == self._journal:
            return self.open(run, mark.for_good)
        given = Place(place.position, msgspec.msgpack.encode(mark))
        forgotten = length - mark.length - len(identities) // IDENTITY_BYTES
        if mark.journal != self._journal:  # another process gave out all that it tells of
            mark, identities = _Mark(self._journal), b""
        elif not place.mark and (forgotten or not length):  # a long export again, or format 1
            mark.floor, identities = position, b""
        elif forgotten > 0:
            log.warning(
                "the state has gone back further than %s remembers, so it may get %d items twice",
                self.where(b""),
                forgotten,
            )
        ahead, size = mark.ahead + identities, IDENTITY_BYTES
        self._ahead = Counter(ahead[at : at + size] for at in range(0, len(ahead), size))
        self._mark, mark.length, self._position = mark, length, place.position
        if self._may_go_back and not mark.for_good:
            mark.for_good = given if place.mark else self._here()
        return Place(place.position, self._encoded_mark())

    def write(self, position: int, items: list[bytes]) -> Written:
        new, identities = [], bytearray()
        met: Counter[bytes] = Counter()
        for entry in items[max(0, self._mark.floor - position) :]:
            identity = identity_of(entry)
            if identity in self._ahead and met[identity] < self._ahead[identity]:
                met[identity] += 1
            else:
                new.append(item_of(entry))
                identities += identity
        if new:
            self._give(new, bytes(identities), self._mark.length, position + len(items))
        self._mark.length += len(new)
        self._ahead -= met
        self._position = position + len(items)
        return Written(self._advanced(is_last=False))

    def seal(self, publish: bool) -> bytes:
        return self._advanced(is_last=True)

    def _advanced(self, is_last: bool) -> bytes:
        if self._may_go_back and (place := self._held_for_good(self._here(), is_last)):
            self._mark.for_good = place
        return self._encoded_mark()

    def _here(self) -> Place:
        mark = replace(self._mark, ahead=b"".join(self._ahead.elements()), for_good=None)
        return Place(self._position, msgspec.msgpack.encode(mark))

    def _encoded_mark(self) -> bytes:
        self._mark.ahead = b"".join(self._ahead.elements())
        return msgspec.msgpack.encode(self._mark)


class Piped(Irrevocable):
    """An output whose reader belongs to one process, which keeps the journal in its memory."""

    name = "-"

    def _send(self, items: list[bytes]) -> None:
        raise NotImplementedError

    def open(self, run: str, place: Place) -> Place:
        if not self._journal:  # only now, as workers are forked with their outputs already made
            self._journal, self._length, self._latest = os.urandom(8).hex(), 0, bytearray()
        return super().open(run, place)

    def _recall(self, run: str, after: int) -> Recalled:
        start = len(self._latest) - (self._length - after) * IDENTITY_BYTES
        return Recalled(self._length, bytes(self._latest[max(0, start) :]))

    def _give(self, items: list[bytes], identities: bytes, after: int, position: int) -> None:
        self._send(items)
        self._length += len(items)
        self._latest += identities
        del self._latest[: -REMEMBERED * IDENTITY_BYTES]
