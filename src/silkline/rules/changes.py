"""Whether two items are the same one, what has changed in it, and the line that says so."""

from collections.abc import Collection, Sequence
from enum import IntEnum
from hashlib import blake2b
from typing import TypeAlias

import msgspec
from msgspec import Raw

Fields: TypeAlias = dict[str, Raw]  # an item, with each value left as its JSON
OF_THE_VISIT = ("fetched_at", "depth")  # these differ from run to run, and are never a change
FEED_FIELDS = ("change", "key", "item", "before")
_NULL = Raw(b"null")
_EMPTY = (b"null", b'""')
fields_of = msgspec.json.Decoder(Fields).decode
encode = msgspec.json.Encoder().encode


class Fate(IntEnum):
    """What became of an item since the last healthy run. The numbers are stored."""

    UNCHANGED = 0
    ADDED = 1
    CHANGED = 2
    REMOVED = 3
    KEPT = 4  # it is missing, but so is a page that it may have come from

    @property
    def word(self) -> str:
        return self.name.lower()


def key_of(item: Fields, names: Sequence[str]) -> bytes | None:
    """As JSON: one field's value, or a list of several. One of several may be empty."""
    values = [item[name] for name in names if name in item]
    if len(values) < len(names) or all(bytes(value) in _EMPTY for value in values):
        return None
    return bytes(values[0]) if len(names) == 1 else encode(values)


def digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=12).digest()


def split(item: Fields) -> tuple[bytes, bytes]:
    """A digest of what is the page's own, and the rest as JSON."""
    own = item.copy()
    visit = {name: own.pop(name) for name in OF_THE_VISIT if name in item}
    return digest(encode(own)), encode(visit) if visit else b""


def before(old: Fields, new: Fields, ignored: Collection[str]) -> Fields:
    """The old values of the fields that changed. A field that is not there is null."""
    names = (name for name in old | new if name not in ignored and name not in OF_THE_VISIT)
    pairs = ((name, old.get(name, _NULL), new.get(name, _NULL)) for name in names)
    return {name: was for name, was, now in pairs if was != now and _sorted(was) != _sorted(now)}


def _sorted(value: Raw) -> bytes:
    """The order of an object's fields means nothing."""
    is_nested = b"{" in (text := bytes(value)) and text[:1] in b"{["
    return msgspec.json.encode(msgspec.json.decode(text), order="sorted") if is_nested else text


def line(fate: Fate, key: bytes, item: Fields, old_values: Fields) -> bytes:
    return encode(dict(zip(FEED_FIELDS, (fate.word, Raw(key), item, old_values), strict=True)))


def subject_of(feed_line: bytes) -> bytes:
    """Its change and its key."""
    fields = fields_of(feed_line)
    return bytes(fields["change"]) + bytes(fields["key"])


def as_page(feed_line: bytes) -> bytes:
    """For a folder, which makes a file of an item: the item, with the change as one more field."""
    fields = fields_of(feed_line)
    return encode(fields_of(fields["item"]) | {"change": fields["change"]})
