"""What the shelves hold of each item. The order of these classes' fields is part of the format."""

import zlib

import msgspec
from msgspec import Struct

from silkline.rules import changes
from silkline.rules.changes import Fate, Fields
from silkline.store.protocol import Shelf, Shelving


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
    is_makeshift: bool = False  # this run's item came of a failure, so another may take its place
    doubted_in: list[bytes] = []  # the comparisons in which it was missing with no sure excuse


encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder(Account).decode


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
