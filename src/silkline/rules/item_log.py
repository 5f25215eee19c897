"""An entry of the item log: an item as JSON, its identity, and perhaps its page, outline and kinds.

They share an entry because they must commit together and be dropped together. Only this file
knows how they are joined.

An identity says which request gave an item, and which of its items it is. So it is the same when a
store has gone back in time and the page is fetched again, though the item's position and content
may not be. It is not unique: a request that is sent twice on purpose gives it twice.

The page is for the feed of changes (see `rules/lineage.py`), the outline for search, and the kinds
for formats with more types than JSON (see `outputs/typed_values.py`).
"""

from hashlib import blake2b

from silkline.rules.urls import KEY_BYTES

IDENTITY_BYTES = 8
# JSON never holds these four bytes.
_BETWEEN = b"\x1e"
_IDENTIFIED = b"\x1f"  # an entry of format 1 has no identity
_WITH_PAGE = b"\x1d"
_MAKESHIFT = b"\x1c"  # with a page that failed, so the item is from its errback or its copy
_PAGE = 1 + IDENTITY_BYTES
_ITEM_AT = {_IDENTIFIED: _PAGE, _WITH_PAGE: _PAGE + KEY_BYTES, _MAKESHIFT: _PAGE + KEY_BYTES}


def with_outline(item: bytes, outline: bytes, kinds: bytes = b"") -> bytes:
    return _BETWEEN.join((item, outline, kinds)).rstrip(_BETWEEN)


def identified(
    entries: list[bytes], source: bytes, page: bytes = b"", is_makeshift: bool = False
) -> list[bytes]:
    """Give identities to all the items of one `source`, which names what they came from."""
    kind = (_MAKESHIFT if is_makeshift else _WITH_PAGE) if page else _IDENTIFIED
    return [
        kind + _digest(b"%d %b" % (index, source)) + page + entry
        for index, entry in enumerate(entries)
    ]


def identity_of(entry: bytes) -> bytes:
    return entry[1:_PAGE] if entry[:1] in _ITEM_AT else _digest(entry)


def page_of(entry: bytes) -> bytes:
    """Empty if it has none."""
    return entry[_PAGE : _ITEM_AT.get(entry[:1], 0)]


def is_makeshift(entry: bytes) -> bool:
    return entry.startswith(_MAKESHIFT)


def without_identity(entry: bytes) -> bytes:
    """The item with any outline and kinds, which fit on one line."""
    return entry[_ITEM_AT.get(entry[:1], 0) :]


def item_of(entry: bytes) -> bytes:
    return without_identity(entry).partition(_BETWEEN)[0]


def outline_of(entry: bytes) -> bytes:
    """Empty if it has none."""
    return without_identity(entry).partition(_BETWEEN)[2].partition(_BETWEEN)[0]


def kinds_of(entry: bytes) -> bytes:
    """Empty if all its values are plain."""
    return without_identity(entry).partition(_BETWEEN)[2].partition(_BETWEEN)[2]


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=IDENTITY_BYTES).digest()
