"""What other pages say of a page: the labels of their links to it, and so its standing."""

import re
from collections import Counter

import apsw

from silkline.rules import urls
from silkline.search_index import fts, keys, ranking, words
from silkline.search_index.kept import Kept

_MAX_LABELS = 200  # different texts of the links to one page; the commonest are kept
_MAX_REPEATS = 8  # so that a menu on every page does not drown the other links
_FOLDER_PAGE = re.compile(r"/(index\.\w{3,5})?$")

_LINKS = Kept("search_kept_links", list[tuple[str, str]])
_LABELS = Kept("search_kept_labels", list[fts.Entry])

# An edited page mostly has the links that it had, and those shifts cancel out.
_APPLY_SHIFTS = """
DELETE FROM shifts WHERE pages = 0;
INSERT INTO search_labels SELECT * FROM shifts WHERE TRUE
    ON CONFLICT DO UPDATE SET pages = pages + excluded.pages;
DELETE FROM search_labels
    WHERE pages = 0 AND (target, label) IN (SELECT target, label FROM shifts WHERE pages < 0);
"""
_NEW_OR_SHIFTED = """
SELECT id, title, length, target FROM search_pages
WHERE standing IS NULL OR target IN (SELECT target FROM shifts) ORDER BY id
"""
_COMMONEST = """
SELECT label, pages FROM search_labels WHERE target = ? ORDER BY pages DESC, label LIMIT ?
"""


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
        shifts = Counter(links)
        shifts.subtract(_LINKS.take(self._db, row) or ())
        if links:
            _LINKS.put(self._db, row, links)
        self._db.executemany(
            "INSERT INTO shifts VALUES (?, ?, ?)"
            " ON CONFLICT DO UPDATE SET pages = pages + excluded.pages",
            [(target(url), label, shift) for (url, label), shift in shifts.items() if shift],
        )

    def remove(self, row: int) -> None:
        """Forget a page's links, and what was indexed of those that lead to it."""
        self.replace(row, [])
        self._unindex(row)

    def settle(self) -> None:
        """Called last, as only then are all the links to each page known."""
        db = self._db
        db.execute(_APPLY_SHIFTS)
        for row, title, length, linked_as in db.execute(_NEW_OR_SHIFTED):
            labels: dict[str, int] = dict(db.execute(_COMMONEST, (linked_as, _MAX_LABELS)))
            self._unindex(row)
            self._index(row, _entries(title, labels))
            standing = ranking.standing(length, sum(labels.values()))
            db.execute("UPDATE search_pages SET standing = ? WHERE id = ?", (standing, row))

    def _index(self, row: int, entries: list[fts.Entry]) -> None:
        for table, columns in entries:
            fts.insert(self._db, table, row, columns)
        _LABELS.put(self._db, row, entries)

    def _unindex(self, row: int) -> None:
        for table, columns in _LABELS.take(self._db, row) or ():
            fts.delete(self._db, table, row, columns)


def _entries(title: str, labels: dict[str, int]) -> list[fts.Entry]:
    repeated = "".join(f"{label}\n" * min(pages, _MAX_REPEATS) for label, pages in labels.items())
    return [
        ("links", {"words": words.indexable(repeated)}),
        ("names", {"keys": keys.names(title, labels)}),
    ]
