"""Writing a file. A full build is an update of an empty one.

Whatever grows with the crawl is kept by SQLite, not in memory.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import apsw
import msgspec

from silkline.search_index import checksum, content, file, page
from silkline.search_index.changes import Changes
from silkline.search_index.items import RawItem, Table, decoded
from silkline.search_index.links import Links

Items: TypeAlias = Callable[[], Iterator[tuple[RawItem, bytes]]]
"""Gives each item with its outline as JSON, which may be empty, from the top at each call."""

_outline = msgspec.json.Decoder(page.Outline).decode


def write(items: Items, path: Path, earlier: Sequence[Path]) -> None:
    """Make the new file `path`, from a copy of one of the `earlier` files if that is less work."""
    if any(page.text_field(decoded(item, page.TEXT_FIELDS)) for item, _ in items()):
        _write_with_index(items, path, earlier)
    else:
        _write_table(items, path)


def _write_table(items: Items, path: Path) -> None:
    with file.create(path) as db, file.transaction(db):
        table = Table(db)
        for item, _ in items():
            table.note(item)
        table.create()
        for row, (item, _) in enumerate(items(), 1):
            table.put(row, item)


def _write_with_index(items: Items, path: Path, earlier: Sequence[Path]) -> None:
    with file.create(path) as db:
        table, changes = Table(db), Changes(db)
        with db:
            for item, outline in items():
                table.note(item)
                changes.note(item, outline)
        # So far only temporary tables are in use, so the file can be filled behind SQLite's back.
        is_copy = any(_copy(each, path) for each in _worth_updating(earlier, changes))
        with file.transaction(db):
            if not is_copy:
                checksum.reserve(db)
                file.add_search_tables(db)
            _apply(db, items, table, changes)
    checksum.write(path)


def _worth_updating(earlier: Sequence[Path], changes: Changes) -> Iterable[Path]:
    """The best first."""
    efforts = sorted((changes.effort(each), each) for each in earlier)
    return [each for effort, each in efforts if effort < 1]


def _copy(earlier: Path, path: Path) -> bool:
    """Leaves `path` empty if the copy cannot be trusted."""
    with suppress(OSError):  # if it is the disk that is full, the full build will say so
        shutil.copyfile(earlier, path)
        if checksum.holds(path):
            return True
    path.write_bytes(b"")
    return False


def _apply(db: apsw.Connection, items: Items, table: Table, changes: Changes) -> None:
    links = Links(db)
    changes.match()
    for row in changes.gone():
        links.remove(row)
        content.remove(db, row)
        table.delete(row)
    table.create(unchanged=page.FIELDS)
    for (item, outline), place in zip(items(), changes.places(), strict=True):
        (table.put if place.is_new else table.refresh)(place.row, item)
        if place.is_new or place.has_other_links:
            found = page.read(decoded(item, page.FIELDS), _outline(outline) if outline else None)
            if found.text or found.title:
                links.replace(place.row, found.outline.links)
                if place.is_new:
                    content.add(db, place.row, found)
    links.settle()
