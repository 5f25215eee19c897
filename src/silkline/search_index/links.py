"""What other pages say of a page: the labels of their links to it, and so its standing."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import TypeAlias

import apsw
import msgspec

from silkline.rules import urls
from silkline.search_index import fts, keys, ranking, words

_MAX_LABELS = 200  # different texts of the links to one page; the commonest are kept
_MAX_REPEATS = 8  # so that a menu on every page does not drown the other links
_FOLDER_PAGE = re.compile(r"/(index\.\w{3,5})?$")

_Labels: TypeAlias = dict[str, int]  # each with the number of pages that use it
_links = msgspec.msgpack.Decoder(list[tuple[str, str]]).decode


def target(url: str) -> str:
    """Links to `/a`, `/a/` and `/a/index.html` count for one page, as they mostly redirect."""
    return _FOLDER_PAGE.sub("", urls.canonical(url))


class Links:
    """Gathers the links that come and go, and then indexes again the pages that they lead to."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        db.execute(
            "CREATE TEMP TABLE shifts (target, label, pages, PRIMARY KEY (target, label))"
            " WITHOUT ROWID"
        )

    def replace(self, row: int, links: list[tuple[str, str]]) -> None:
        """Give a page these links in place of any that it had."""
        db, shifts = self._db, Counter(links)
        if before := db.execute("SELECT links FROM search_outlinks WHERE id = ?", (row,)).get:
            shifts.subtract(_links(zlib.decompress(before)))
            db.execute("DELETE FROM search_outlinks WHERE id = ?", (row,))
        if links:
            packed = zlib.compress(msgspec.msgpack.encode(links), 1)
            db.execute("INSERT INTO search_outlinks VALUES (?, ?)", (row, packed))
        db.executemany(
            "INSERT INTO shifts VALUES (?, ?, ?)"
            " ON CONFLICT DO UPDATE SET pages = pages + excluded.pages",
            [(target(url), label, shift) for (url, label), shift in shifts.items() if shift],
        )

    def remove(self, row: int) -> None:
        """Forget the links from and to a page, which must still be in `search_pages`."""
        self.replace(row, [])
        self._unindex("id = ?", row)

    def settle(self) -> None:
        """Called last, as only then are all the links to each page known."""
        db = self._db
        db.execute("DELETE FROM shifts WHERE pages = 0")
        self._unindex("standing NOT NULL AND target IN (SELECT target FROM shifts)")
        db.execute(
            "INSERT INTO search_labels SELECT * FROM shifts WHERE TRUE"
            " ON CONFLICT DO UPDATE SET pages = pages + excluded.pages;"
            "DELETE FROM search_labels"
            " WHERE pages = 0 AND (target, label) IN (SELECT target, label FROM shifts)"
        )
        for row, title, length, labels in self._pages("standing IS NULL"):
            for table, columns in _entries(title, labels):
                fts.insert(db, table, row, columns)
            self._set_standing(row, ranking.standing(length, sum(labels.values())))

    def _unindex(self, condition: str, *bindings: int) -> None:
        """This leaves pages as new ones are: with no standing."""
        for row, title, _, labels in self._pages(condition, *bindings):
            for table, columns in _entries(title, labels):
                fts.delete(self._db, table, row, columns)
            self._set_standing(row, None)

    def _set_standing(self, row: int, standing: float | None) -> None:
        self._db.execute("UPDATE search_pages SET standing = ? WHERE id = ?", (standing, row))

    def _pages(self, condition: str, *bindings: int) -> Iterator[tuple[int, str, int, _Labels]]:
        for row, title, length, linked_as in self._db.execute(
            f"SELECT id, title, length, target FROM search_pages WHERE {condition} ORDER BY id",
            bindings,
        ):
            labels = self._db.execute(
                "SELECT label, pages FROM search_labels WHERE target = ?"
                " ORDER BY pages DESC, label LIMIT ?",
                (linked_as, _MAX_LABELS),
            )
            yield row, title, length, dict(labels)


def _entries(title: str, labels: _Labels) -> Iterator[fts.Entry]:
    repeated = "".join(f"{label}\n" * min(pages, _MAX_REPEATS) for label, pages in labels.items())
    yield "links", {"words": words.indexable(repeated)}
    yield "names", {"keys": keys.names(title, labels)}
