"""A page's own words: putting them into the search tables, and taking them out."""

from collections.abc import Iterator

import apsw
import msgspec

from silkline.search_index import fts, items, keys, links, words
from silkline.search_index.kept import Kept
from silkline.search_index.page import Page, as_text

_LINES = Kept("search_kept_lines", tuple[str, list[str], list[str]])


def add(db: apsw.Connection, row: int, page: Page) -> None:
    """Its standing is left to `links`."""
    lines = page.description, page.headings, page.outline.cells
    for table, columns in _entries(page.title, page.text, *lines):
        fts.insert(db, table, row, columns)
    _LINES.put(db, row, lines)
    described = row, page.url, page.title, page.field, page.is_list, page.outline.listing
    db.execute(
        "INSERT INTO search_pages VALUES (?, ?, ?, ?, ?, ?, NULL, ?, ?)",
        (*described, len(page.text), links.target(page.url)),
    )
    if page.field == "text":  # which is what the offsets are for
        db.executemany(
            "INSERT OR IGNORE INTO search_sections VALUES (?, ?, ?, ?)",
            [(row, start, anchor, heading) for anchor, heading, start in page.outline.sections],
        )


def remove(db: apsw.Connection, row: int) -> None:
    """The row must still be in `items`. It may be of an item that is no page."""
    if (lines := _LINES.take(db, row)) is None:
        return
    title, field, is_list = db.execute(
        "SELECT title, field, is_list FROM search_pages WHERE id = ?", (row,)
    ).get
    for table, columns in _entries(title, text_of(db, row, field, is_list), *lines):
        fts.delete(db, table, row, columns)
    db.execute("DELETE FROM search_pages WHERE id = ?", (row,))
    db.execute("DELETE FROM search_sections WHERE page = ?", (row,))


def text_of(db: apsw.Connection, row: int, field: str, is_list: bool) -> str:
    """A page's text, which only `items` holds."""
    cell = items.read(db, row, field) if field else None
    return as_text(msgspec.json.decode(cell) if is_list and cell else cell)


def _entries(
    title: str, text: str, description: str, headings: list[str], cells: list[str]
) -> Iterator[fts.Entry]:
    folded, other_lines = words.fold(text), words.fold("\n".join([title, *cells]))
    title, text = words.indexable(title), words.spaced(folded)
    yield "text", {"title": title, "description": words.indexable(description), "text": text}
    yield "titles", {"words": title}
    yield "headings", {"words": words.indexable("\n".join(headings))}
    yield "openings", {"keys": keys.openings(f"{other_lines}\n{folded}")}
    yield "spellings", {"keys": f"{title}\n{text}"}
