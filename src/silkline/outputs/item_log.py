"""An entry of the item log: an item as JSON, and perhaps an outline of its page for search.

The two share an entry because they must commit together and be dropped together. Only this file
knows how they are joined.
"""

_BETWEEN = b"\x1e"  # JSON never holds this byte


def with_outline(item: bytes, outline: bytes) -> bytes:
    return item + _BETWEEN + outline


def item_of(entry: bytes) -> bytes:
    return entry.partition(_BETWEEN)[0]


def outline_of(entry: bytes) -> bytes:
    """Empty if it has none."""
    return entry.partition(_BETWEEN)[2]
