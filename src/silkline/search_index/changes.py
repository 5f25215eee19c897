"""How a run's items differ from those in a file.

An item is known by a digest of what the index takes from it. So neither its place in the run nor
a field that is not searched, such as `fetched_at`, makes it another item.
"""

import math
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import apsw
import msgspec

from silkline.search_index import page
from silkline.search_index.items import RawItem

# What is taken out of an index leaves traces, which take room and slow searches. A full build
# clears them once the items taken out amount to this share of those in the file.
_MAX_WEAR = 0.5
_DIGEST_BYTES = 16
_parts = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode

# Items may be alike. The first of a kind in the run takes the first row of that kind, and so on.
_MATCH = """
CREATE TEMP TABLE held (digest, nth, id, links, PRIMARY KEY (digest, nth)) WITHOUT ROWID;
INSERT INTO held
    SELECT digest, row_number() OVER (PARTITION BY digest ORDER BY id), id, links FROM search_items;
CREATE TEMP TABLE kept (position INTEGER PRIMARY KEY, id, has_other_links);
INSERT INTO kept
    SELECT position, id, given.links != held.links
    FROM (SELECT *, row_number() OVER (PARTITION BY digest ORDER BY position) AS nth FROM given)
    AS given JOIN held USING (digest, nth) ORDER BY position;
CREATE TEMP TABLE gone (id INTEGER PRIMARY KEY);
INSERT INTO gone SELECT id FROM search_items EXCEPT SELECT id FROM kept;
UPDATE search_wear SET size = size + (SELECT total(size) FROM search_items WHERE id IN gone);
CREATE TEMP TABLE placed (position INTEGER PRIMARY KEY, id, is_new, has_other_links);
INSERT INTO placed SELECT position, id, FALSE, has_other_links FROM kept;
INSERT INTO placed
    SELECT position, (SELECT ifnull(max(id), 0) FROM kept) + row_number() OVER (ORDER BY position),
        TRUE, TRUE
    FROM given WHERE position NOT IN (SELECT position FROM kept);
DELETE FROM search_items;
INSERT INTO search_items
    SELECT id, position, size, digest, links FROM placed JOIN given USING (position) ORDER BY id;
"""
_SIZES = """
SELECT
    (SELECT total(size) FROM given),
    (SELECT total(size) FROM given WHERE digest NOT IN (SELECT digest FROM earlier.search_items)),
    (SELECT total(size) FROM earlier.search_items WHERE digest NOT IN (SELECT digest FROM given)),
    (SELECT total(size) FROM earlier.search_wear)
"""


class Place(NamedTuple):
    """Where an item goes, and what the index lacks of it."""

    row: int
    is_new: bool
    has_other_links: bool


class Changes:
    """Is told every item of a run, and then compares them with files."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        db.execute("CREATE TEMP TABLE given (position INTEGER PRIMARY KEY, size, digest, links)")

    def note(self, item: RawItem, outline: bytes) -> None:
        """Links have a digest of their own, as a new menu on every page changes no page's words."""
        parts = _parts(outline) if outline else {}
        links = parts.pop("links", b"")
        fields = {field: item[field] for field in page.FIELDS if field in item}
        content = msgspec.json.encode([fields, parts if outline else None])
        self._db.execute(
            "INSERT INTO given VALUES (NULL, ?, ?, ?)",
            (len(content) + len(links), _digest(content), _digest(links)),
        )

    def effort(self, earlier: Path) -> float:
        """The work of updating a file, where a full build is 1. Infinite if it cannot be done."""
        try:
            # As immutable, SQLite waits for no lock and makes no file beside it.
            self._db.execute("ATTACH ? AS earlier", (f"{earlier.absolute().as_uri()}?immutable=1",))
            try:
                whole, added, removed, wear = self._db.execute(_SIZES).get
            finally:
                self._db.execute("DETACH earlier")
        except (apsw.Error, UnicodeError):  # missing, damaged, foreign or of format 1
            return math.inf
        return math.inf if wear + removed > _MAX_WEAR * whole else float(added + removed) / whole

    def match(self) -> None:
        """Give each item its row in the open file. A new one follows all that stay."""
        self._db.execute(_MATCH)

    def gone(self) -> Iterator[int]:
        """The rows that no item has kept, in rising order."""
        return (row for (row,) in self._db.execute("SELECT id FROM gone ORDER BY id"))

    def places(self) -> Iterator[Place]:
        """One for each item, in the run's order."""
        found = self._db.execute("SELECT id, is_new, has_other_links FROM placed ORDER BY position")
        return map(Place._make, found)


def _digest(data: bytes | msgspec.Raw) -> bytes:
    return sha256(data).digest()[:_DIGEST_BYTES]
