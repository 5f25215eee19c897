"""Writing a file. A full build is an update of an empty one.

Whatever grows with the crawl is kept by SQLite, not in memory.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeAlias

import apsw
import msgspec

from silkline.search_index import checksum, content, copying, file, page
from silkline.search_index.changes import Changes
from silkline.search_index.items import RawItem, Table, decoded, delete
from silkline.search_index.links import Links
from silkline.search_index.survey import Survey

Items: TypeAlias = Callable[[], Iterator[tuple[RawItem, bytes]]]
"""Gives each item with its outline as JSON, which may be empty, from the top at each call."""

_outline = msgspec.json.Decoder(page.Outline).decode


def write(items: Items, path: Path, earlier: Sequence[Path], fields: Sequence[str] = ()) -> None:
    """Make the new file `path`, from a copy of one of the `earlier` files if that is less work.

    `fields` get a column even if no item has them.
    """
    table = Table(fields)
    if any(page.text_field(decoded(item, page.TEXT_FIELDS)) for item, _ in items()):
        _write_with_index(items, table, path, earlier)
    else:
        _write_table(items, table, path)


def _write_table(items: Items, table: Table, path: Path) -> None:
    for item, _ in items():
        table.note(item)
    with file.open_to_write(path) as db:
        table.create(db)
        for row, (item, _) in enumerate(items(), 1):
            table.put(row, item)


def _write_with_index(items: Items, table: Table, path: Path, earlier: Sequence[Path]) -> None:
    def choose() -> list[Path]:
        for item, outline in items():
            table.note(item)
            survey.note(item, outline)
        return survey.nearest(earlier)

    with closing(Survey()) as survey:
        is_copy = copying.copy_best(earlier, choose, path)
        with file.open_to_write(path) as db:
            if not is_copy:
                checksum.reserve(db)
                file.add_search_tables(db)
            _apply(db, items, table, Changes(db, survey))
    checksum.write(path)


def _apply(db: apsw.Connection, items: Items, table: Table, changes: Changes) -> None:
    links = Links(db)
    for row in changes.gone():
        links.remove(row)
        content.remove(db, row)
        delete(db, row)
    table.create(db, unchanged=page.FIELDS)
    for (item, outline), place in zip(items(), changes.places(), strict=True):
        (table.put if place.is_new else table.refresh)(place.row, item)
        if place.is_new or place.has_other_links:
            found = page.read(decoded(item, page.FIELDS), _outline(outline) if outline else None)
            if found.text or found.title:
                links.replace(place.row, found.outline.links)
                if place.is_new:
                    content.add(db, place.row, found)
    links.settle()
