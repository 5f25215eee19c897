"""How far this run's feed has got, and the duty that moves it and the accounts together."""

import os
from enum import IntEnum

import msgspec
from msgspec import Struct, field

from silkline.engine.feed.accounts import Version
from silkline.errors import StoreError
from silkline.rules import counters
from silkline.spider import tally
from silkline.store.protocol import Duty, Shelf, Shelving, Store

DUTY = "--changes"


def is_of_the_feed(name: str) -> bool:
    """For the name of a duty or an output."""
    return name.partition(" ")[0] == DUTY


class Stage(IntEnum):
    """The step that the feed is at. It goes back to the first if its run is given more to do."""

    COMPARING = 0
    WEIGHING = 1
    WEIGHED = 2
    RELEASING = 3
    RELEASED = 4


def new_stamp() -> bytes:
    return os.urandom(6)


class Progress(Struct):
    """How far the feed has got. It is stored as the mark of its duty."""

    key: list[str]
    ignored: list[str]
    has_untraced_failures: bool = False  # from before the run had a feed
    stage: Stage = Stage.COMPARING
    comparison: bytes = field(default_factory=new_stamp)
    weighing: bytes = b""
    weighed_at: float = 0.0  # the time of the run's last settlement, as it was then
    counts: dict[str, int] = {}  # by counter
    examples: dict[str, str] = {}  # by counter, the first item or key that could not be matched
    lines: int | None = None  # of the feed, from its first release
    removals: int = 0  # among those

    def count(self, counter: str, n: int = 1) -> None:
        tally.add(self.counts, counter, n)


def line_key(number: int) -> bytes:
    """On the run's own shelf, from 0."""
    return b"line %d" % number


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
        self.duty.mark = msgspec.msgpack.encode(progress)
        self.duty.done = progress.stage in (Stage.WEIGHED, Stage.RELEASED)
        counts = dict.fromkeys(counters.OF_THE_FEED, 0) | progress.counts
        return await self.store.save(self.duty, shelving=shelving, counters=counts)

    async def bodies(self, wanted: list[tuple[bytes, Version]]) -> dict[bytes, bytes] | None:
        """Packed, by an account's key and then the version's digest. None if the ledger is lost."""
        keys = [key + version.digest for key, version in wanted]
        found = await self.store.recall(Shelf.ITEM_BODIES, keys) if keys else []
        if all(found):
            return dict(zip(keys, found, strict=True))
        if await self.store.save(self.duty):
            raise StoreError("the state has lost items that --changes needs; --fresh starts anew")
        return None
