"""Divides what a page or a duty gives into its own shard's part, and a parcel for each other.

A parcel is a byte for its shard, and then a MessagePack list with three values for each thing: its
kind, its identity, and the thing. One that does no harm by coming twice has an empty identity.
"""

from collections import defaultdict
from enum import IntEnum
from hashlib import blake2b

from msgspec import Struct
from msgspec.structs import asdict, replace

from silkline.rules.item_log import IDENTITY_BYTES, identity_of
from silkline.store.protocol import Again, Done, Entry, Failed, Moved, Outcome, Results, Settlement
from silkline.store.redis.payloads import deflated
from silkline.store.redis.store import for_lua
from silkline.store.sharded.layout import Layout


class Kind(IntEnum):
    """The numbers are stored, and `lua/deliver.lua` goes by them."""

    LINK = 1
    SEED = 2
    MOVED = 3
    ITEM = 4
    HELD = 5
    FILE = 6
    RECORD = 7
    COOKIES = 8


class Divided(Results):
    """The results that stay on their shard, with parcels of the rest."""

    parcels: list[bytes] | None = None
    has_items: bool = False  # perhaps only in a parcel


class Posting(Settlement):
    """A settlement with parcels that are no part of its outcome."""

    parcels: list[bytes] | None = None


class Left(Struct, tag="left"):
    """In the place of `Moved`, for a request that goes on at another shard."""

    parcels: list[bytes]
    gives_up_key: bool


class _Parcels:
    """The things for each shard."""

    def __init__(self) -> None:
        self._things: dict[int, list[object]] = defaultdict(list)

    def put(self, shard: int, kind: Kind, thing: object, identity: bytes = b"") -> None:
        self._things[shard] += kind, identity, thing

    def packed(self) -> list[bytes]:
        return [bytes([shard]) + for_lua(things) for shard, things in self._things.items()]


def shard_of(entry: Entry, layout: Layout) -> int:
    """The steps of a login are counted where the login is, and so are queued there."""
    return 0 if entry.login else layout.of_host(entry.host)


def divide_outcome(outcome: Outcome, here: int, layout: Layout) -> Outcome | Left:
    match outcome:
        case Done(results, is_page):
            return Done(divide(results, here, layout, Kind.LINK), is_page)
        case Failed(results, record):
            return Failed(divide(results, here, layout, Kind.LINK), record)
        case Moved(entry, if_merged) if (shard := shard_of(entry, layout)) != here:
            parcels = _Parcels()
            parcels.put(shard, Kind.MOVED, (deflated(entry), if_merged), _identity(entry))
            return Left(parcels.packed(), entry.filtered)
        case Moved() | Again():
            return outcome


def divide(results: Results, here: int, layout: Layout, kind: Kind = Kind.SEED) -> Divided:
    """Items go to the first shard, where they have one order for all outputs."""
    own, parcels = Divided(links=results.links, files=results.files), _Parcels()
    for entry in results.entries:
        if (shard := shard_of(entry, layout)) == here:
            own.entries.append(entry)
        else:
            parcels.put(shard, kind, deflated(entry), b"" if entry.filtered else _identity(entry))
    for record in results.records:
        if record.key and (shard := layout.of_key(record.key)) != here:
            parcels.put(shard, Kind.RECORD, record)
        else:
            own.records.append(record)
    if here == 0:
        own.items, own.held = results.items, results.held
    else:
        for item in results.items:
            parcels.put(0, Kind.ITEM, item, identity_of(item))
        for held in results.held:
            parcels.put(0, Kind.HELD, held, b"" if held.key else identity_of(held.parts[0]))
        # A file's own shard keeps it too, so as to forget one that is missing.
        for file in results.files:
            parcels.put(0, Kind.FILE, file)
    own.parcels, own.has_items = parcels.packed() or None, bool(results.items)
    return own


def with_cookies(settlement: Settlement, session: int, at: float) -> Posting:
    """They were given to the first shard `at` that time, and follow in case it loses them."""
    parcels = _Parcels()
    parcels.put(0, Kind.COOKIES, (session, settlement.cookies, at))
    return Posting(**asdict(replace(settlement, cookies={})), parcels=parcels.packed())


def _identity(entry: Entry) -> bytes:
    """Its key may be random."""
    return blake2b(entry.payload, digest_size=IDENTITY_BYTES).digest()
