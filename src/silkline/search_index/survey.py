"""A first reading of a run's items: what each is known by, and which file is nearest to them.

An item is known by a digest of what the index takes from it. So neither its place in the run nor
a field that is not searched, such as `fetched_at`, makes it another item.
"""

import math
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path

import apsw
import msgspec

from silkline.search_index import page
from silkline.search_index.items import RawItem

# What is taken out of an index leaves traces, which take room and slow searches. A full build
# clears them once the items taken out amount to this share of those in the file.
_MAX_WEAR = 0.5
_DIGEST_BYTES = 16
_parts = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode

GIVEN = "CREATE TEMP TABLE given (position INTEGER PRIMARY KEY, size, digest, links)"
_SIZES = """
SELECT
    (SELECT total(size) FROM given),
    (SELECT total(size) FROM given WHERE digest NOT IN (SELECT digest FROM earlier.search_items)),
    (SELECT total(size) FROM earlier.search_items WHERE digest NOT IN (SELECT digest FROM given)),
    (SELECT total(size) FROM earlier.search_wear)
"""


class Survey:
    """Is told every item of a run, and keeps what it learns in a temporary table."""

    def __init__(self) -> None:
        self._db = apsw.Connection(":memory:", apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI)
        self._db.execute(f"{GIVEN}; BEGIN")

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

    def nearest(self, earlier: Iterable[Path]) -> list[Path]:
        """The files that are less work to update than a full build is, the best first.

        It is called once, when all items are noted.
        """
        self._db.execute("COMMIT")
        efforts = sorted((self._effort(path), path) for path in earlier)
        return [path for effort, path in efforts if effort < 1]

    def rows(self) -> Iterator[tuple[int, int, bytes, bytes]]:
        """Those of the table `GIVEN`."""
        return self._db.execute("SELECT * FROM given")

    def close(self) -> None:
        self._db.close()

    def _effort(self, earlier: Path) -> float:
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


def _digest(data: bytes | msgspec.Raw) -> bytes:
    return sha256(data).digest()[:_DIGEST_BYTES]
