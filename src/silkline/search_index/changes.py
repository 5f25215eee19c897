"""How a run's items differ from those in the file that is being written."""

from collections.abc import Iterator
from typing import NamedTuple

import apsw

from silkline.search_index.survey import GIVEN, Survey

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


class Placement(NamedTuple):
    """Where an item goes, and what the index lacks of it."""

    row: int
    is_new: bool
    has_other_links: bool


class Changes:
    """Gives each item its row. One that the file has keeps it, and new ones follow all those."""

    def __init__(self, db: apsw.Connection, survey: Survey) -> None:
        self._db = db
        db.execute(GIVEN)
        db.executemany("INSERT INTO given VALUES (?, ?, ?, ?)", survey.rows())
        db.execute(_MATCH)

    def gone(self) -> Iterator[int]:
        """The rows that no item has kept, in rising order."""
        return (row for (row,) in self._db.execute("SELECT id FROM gone ORDER BY id"))

    def places(self) -> Iterator[Placement]:
        """One for each item, in the run's order."""
        found = self._db.execute("SELECT id, is_new, has_other_links FROM placed ORDER BY position")
        return map(Placement._make, found)
