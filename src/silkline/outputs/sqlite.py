"""Builds `.sqlite`: a table of the items, and a search index of those that have text."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from silkline.outputs.draft import Lines
from silkline.outputs.item_log import item_of, outline_of
from silkline.search_index import file, items, page, writing

_item = msgspec.json.Decoder(items.Item).decode
_outline = msgspec.json.Decoder(page.Outline).decode


def build(lines: Lines, path: Path) -> None:
    with file.create(path) as db:
        items.write(db, _items(lines), _items(lines))
        if any(map(page.text_field, _items(lines))):
            writing.write(db, _pages(lines))


def _items(lines: Lines) -> Iterator[items.Item]:
    return (_item(item_of(line)) for line in lines())


def _pages(lines: Lines) -> Iterator[tuple[int, page.Page]]:
    for row, line in enumerate(lines(), 1):
        item, outline = item_of(line), outline_of(line)
        found = page.read(_item(item), _outline(outline) if outline else None)
        if found.text or found.title:
            yield row, found
