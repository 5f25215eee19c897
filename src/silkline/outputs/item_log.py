"""An entry of the item log: an item as JSON, its identity, and perhaps an outline for search.

They share an entry because they must commit together and be dropped together. Only this file
knows how they are joined.

An identity says which request gave an item, and which of its items it is. So it is the same when a
store has gone back in time and the page is fetched again, though the item's position and content
may not be. It is not unique: a request that is sent twice on purpose gives it twice.
"""

from hashlib import blake2b

IDENTITY_BYTES = 8
# JSON never holds these two bytes.
_BETWEEN = b"\x1e"
_IDENTIFIED = b"\x1f"  # an entry of format 1 has no identity
_BODY = 1 + IDENTITY_BYTES


def with_outline(item: bytes, outline: bytes) -> bytes:
    return item + _BETWEEN + outline


def identified(entries: list[bytes], source: bytes) -> list[bytes]:
    """Give identities to all the items of one `source`, which names what they came from."""
    return [
        _IDENTIFIED + _digest(b"%d %b" % (index, source)) + entry
        for index, entry in enumerate(entries)
    ]


def identity_of(entry: bytes) -> bytes:
    return entry[1:_BODY] if entry.startswith(_IDENTIFIED) else _digest(entry)


def without_identity(entry: bytes) -> bytes:
    """The item and any outline, which fit on one line."""
    return entry[_BODY:] if entry.startswith(_IDENTIFIED) else entry


def item_of(entry: bytes) -> bytes:
    return without_identity(entry).partition(_BETWEEN)[0]


def outline_of(entry: bytes) -> bytes:
    """Empty if it has none."""
    return without_identity(entry).partition(_BETWEEN)[2]


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=IDENTITY_BYTES).digest()
