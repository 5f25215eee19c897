"""Builds `.sqlite`: a table of the items, and a search index of those that have text."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from silkline.outputs.draft import Lines
from silkline.outputs.item_log import item_of, outline_of
from silkline.search_index import writing
from silkline.search_index.items import RawItem

_item = msgspec.json.Decoder(RawItem).decode


def build(lines: Lines, path: Path, fields: Sequence[str] = ()) -> None:
    update(lines, path, (), fields)


def update(lines: Lines, path: Path, earlier: Sequence[Path], fields: Sequence[str] = ()) -> None:
    def items() -> Iterator[tuple[RawItem, bytes]]:
        return ((_item(item_of(line)), outline_of(line)) for line in lines())

    writing.write(items, path, earlier, fields)
