"""Builds `.sqlite`: a table of the items, and a search index of those that have text."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path

import msgspec

from silkline.outputs.draft import Lines
from silkline.rules.item_log import item_of, kinds_of, outline_of
from silkline.search_index import writing
from silkline.search_index.items import RawItem

_item = msgspec.json.Decoder(RawItem).decode


def build(lines: Lines, path: Path, fields: Sequence[str] = ()) -> None:
    update(lines, path, (), fields)


def update(lines: Lines, path: Path, earlier: Sequence[Path], fields: Sequence[str] = ()) -> None:
    def items() -> Iterator[tuple[RawItem, bytes]]:
        return ((_with_numbers(line), outline_of(line)) for line in lines())

    writing.write(items, path, earlier, fields)


def _with_numbers(line: bytes) -> RawItem:
    """SQLite has no decimals. One becomes a REAL, unless that would lose a digit of it."""
    item = _item(item_of(line))
    if b"decimal" in (kinds := kinds_of(line)):
        for name, kind in msgspec.json.decode(kinds).items():
            if kind == "decimal" and name in item:
                item[name] = _as_real(item[name])
    return item


def _as_real(text: msgspec.Raw) -> msgspec.Raw:
    try:
        number = msgspec.json.decode(text, type=Decimal)
    except msgspec.ValidationError:
        return text
    is_exact = number.is_finite() and Decimal(repr(float(number))) == number
    return msgspec.Raw(msgspec.json.encode(float(number))) if is_exact else text
