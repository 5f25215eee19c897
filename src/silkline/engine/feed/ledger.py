"""What the store holds for the feed: an account of each item, and how far this run has got.

The order of the fields of `Version` and `Account` is part of the format.
"""

import os
import zlib
from enum import IntEnum

import msgspec
from msgspec import Struct, field

from silkline.rules import changes, counters
from silkline.rules.changes import Fate, Fields
from silkline.store.protocol import Duty, Shelf, Shelving, Store

DUTY = "--changes"


class Version(Struct, array_like=True):
    """An item as one run gave it. Its body is apart, under its account's key and its digest."""

    digest: bytes
    visit: bytes  # the fields that differ in every run, which are not worth a new body
    page: bytes  # the node of the request that gave it, or empty if that is not known


class Account(Struct, array_like=True):
    """One key's item. `pending` takes the place of `published` only in a healthy run."""

    published: Version | None = None
    pending: Version | None = None
    fate: Fate = Fate.UNCHANGED
    stamp: bytes = b""  # of the comparison or the weighing that gave it that fate


class Stage(IntEnum):
    """A run goes back to the first if it is given more to do."""

    COMPARING = 0
    WEIGHING = 1
    WEIGHED = 2
    RELEASING = 3
    RELEASED = 4


def new_stamp() -> bytes:
    return os.urandom(6)


class Progress(Struct):
    """The mark of the feed's duty."""

    key: list[str]
    ignored: list[str]
    is_blind: bool = False  # pages had failed before the run had a feed, so they left no trace
    stage: Stage = Stage.COMPARING
    comparison: bytes = field(default_factory=new_stamp)
    weighing: bytes = b""
    weighed_at: float = 0.0  # the time of the run's last settlement, as it was then
    counts: dict[str, int] = {}  # by counter
    examples: dict[str, str] = {}  # by counter, the first item or key that could not be matched
    lines: int | None = None  # of the feed, from its first release
    removals: int = 0  # among those

    def count(self, counter: str) -> None:
        self.counts[counter] = self.counts.get(counter, 0) + 1


encode = msgspec.msgpack.Encoder().encode
decode_account = msgspec.msgpack.Decoder(Account).decode


def line_key(number: int) -> bytes:
    """On the run's own shelf, from 0."""
    return b"line %d" % number


def pack_body(key: bytes, item: bytes) -> bytes:
    return zlib.compress(key + b"\n" + item)


def unpack_body(packed: bytes, version: Version) -> tuple[bytes, Fields]:
    """The key and the item."""
    key, _, item = zlib.decompress(packed).partition(b"\n")
    return key, changes.fields_of(item) | changes.fields_of(version.visit or b"{}")


def drop_body(key: bytes, version: Version | None, into: Shelving, *, but: Version | None) -> None:
    """Two versions with one digest share a body."""
    if version and not (but and but.digest == version.digest):
        into.put.append((Shelf.ITEM_BODIES, key + version.digest, b""))


class Ledger:
    """One worker at a time keeps it. Each save moves the shelves and the progress together."""

    def __init__(self, store: Store, key: list[str], ignored: list[str]) -> None:
        self.store = store
        self.terms = key, ignored
        self.duty = Duty(DUTY, output=True)
        self.progress = Progress(key, ignored)

    async def claim(self) -> bool:
        """Whoever keeps it, this shows how far they have got."""
        self.duty = await self.store.claim(DUTY, output=True)
        mark = self.duty.mark
        self.progress = (
            msgspec.msgpack.decode(mark, type=Progress) if mark else Progress(*self.terms)
        )
        return self.duty.mine

    async def save(self, shelving: Shelving | None = None) -> bool:
        """After False, claim it again."""
        progress = self.progress
        self.duty.mark = encode(progress)
        self.duty.done = progress.stage in (Stage.WEIGHED, Stage.RELEASED)
        counts = dict.fromkeys(counters.OF_THE_FEED, 0) | progress.counts
        return await self.store.save(self.duty, shelving=shelving, counters=counts)

    async def bodies(self, wanted: list[tuple[bytes, Version]]) -> dict[bytes, bytes]:
        """Packed, by an account's key followed by the version's digest."""
        keys = [key + version.digest for key, version in wanted]
        found = await self.store.recall(Shelf.ITEM_BODIES, keys) if keys else []
        return dict(zip(keys, found, strict=True))
