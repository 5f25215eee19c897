"""Filling the search tables. Whatever grows with the crawl is kept by SQLite, not in memory."""

import re
from collections.abc import Iterable

import apsw

from silkline.rules import urls
from silkline.search_index import file, keys, ranking, words
from silkline.search_index.page import Page

_MAX_LABELS = 200  # different texts of the links to one page; the commonest are kept
_MAX_REPEATS = 8  # so that a menu on every page does not drown the other links
_FOLDER_PAGE = re.compile(r"/(index\.\w{3,5})?$")


def write(db: apsw.Connection, pages: Iterable[tuple[int, Page]]) -> None:
    """Index pages, each given with its row in `items`, in rising order."""
    file.add_search_tables(db)
    db.execute(
        "CREATE TEMP TABLE links (target, label, pages, PRIMARY KEY (target, label)) WITHOUT ROWID;"
        "CREATE TEMP TABLE waiting (id, url, title, field, is_list, listing, length)"
    )
    for row, page in pages:
        _add_content(db, row, page)
        _note_links(db, page)
    # Only now are all the links to each page known.
    for row, url, title, *rest, length in db.execute("SELECT * FROM waiting"):
        standing = ranking.standing(length, _add_links_to(db, row, url, title))
        db.execute(
            "INSERT INTO search_pages VALUES (?, ?, ?, ?, ?, ?, ?)",
            (row, url, title, *rest, standing),
        )


def _add_content(db: apsw.Connection, row: int, page: Page) -> None:
    folded = words.fold(page.text)
    title, text = words.indexable(page.title), words.spaced(folded)
    db.execute(
        "INSERT INTO search_text (rowid, title, description, text) VALUES (?, ?, ?, ?)",
        (row, title, words.indexable(page.description), text),
    )
    _insert(db, "titles", row, title)
    _insert(db, "headings", row, words.indexable("\n".join(page.headings)))
    other_lines = words.fold("\n".join([page.title, *page.outline.cells]))
    _insert(db, "openings", row, keys.openings(f"{other_lines}\n{folded}"), "keys")
    _insert(db, "spellings", row, f"{title}\n{text}", "keys")
    db.execute(
        "INSERT INTO waiting VALUES (?, ?, ?, ?, ?, ?, ?)",
        (row, page.url, page.title, page.field, page.is_list, page.outline.listing, len(page.text)),
    )
    if page.field == "text":  # which is what the offsets are for
        db.executemany(
            "INSERT OR IGNORE INTO search_sections VALUES (?, ?, ?, ?)",
            [(row, start, anchor, heading) for anchor, heading, start in page.outline.sections],
        )


def _note_links(db: apsw.Connection, page: Page) -> None:
    db.executemany(
        "INSERT INTO links VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET pages = pages + 1",
        [(_target(url), label) for url, label in page.outline.links],
    )


def _add_links_to(db: apsw.Connection, row: int, url: str, title: str) -> int:
    """Returns how many links there are."""
    labels: dict[str, int] = dict(
        db.execute(
            "SELECT label, pages FROM links WHERE target = ? ORDER BY pages DESC LIMIT ?",
            (_target(url), _MAX_LABELS),
        )
    )
    repeated = "".join(f"{label}\n" * min(pages, _MAX_REPEATS) for label, pages in labels.items())
    _insert(db, "links", row, words.indexable(repeated))
    _insert(db, "names", row, keys.names(title, labels), "keys")
    return sum(labels.values())


def _insert(db: apsw.Connection, table: str, row: int, text: str, column: str = "words") -> None:
    db.execute(f"INSERT INTO search_{table} (rowid, {column}) VALUES (?, ?)", (row, text))


def _target(url: str) -> str:
    """Links to `/a`, `/a/` and `/a/index.html` count for one page, as they mostly redirect."""
    return _FOLDER_PAGE.sub("", urls.canonical(url))
