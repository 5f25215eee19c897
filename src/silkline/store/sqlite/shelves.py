"""The shelves, within one transaction. `store/protocol.py` says what each is for."""

from collections.abc import Mapping

from silkline.store.protocol import Shelf, Shelving
from silkline.store.sqlite.database import Database

_PAGE = 500


def shelve(database: Database, shelving: Shelving, run: int) -> None:
    """`run` is the number of the current run."""
    reached = list(shelving.reached)
    for shelf, key, value in shelving.put:
        if value:
            database.execute(
                "INSERT INTO shelves VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = ?3",
                (shelf, key, value),
            )
        else:
            database.execute("DELETE FROM shelves WHERE shelf = ? AND key = ?", (shelf, key))
        if shelf is Shelf.PAGES:
            reached.append(key)
    for key in reached:
        database.execute("INSERT OR REPLACE INTO reached VALUES (?, ?)", (key, run))


def recall(database: Database, shelf: Shelf, keys: list[bytes]) -> list[bytes]:
    query = "SELECT value FROM shelves WHERE shelf = ? AND key = ?"
    return [(database.row(query, shelf, key) or (b"",))[0] for key in keys]


def raise_numbers(database: Database, changes: Mapping[bytes, int]) -> None:
    for key, change in changes.items():
        database.execute(
            "INSERT INTO shelves VALUES (?1, ?2, CAST(?3 AS BLOB))"
            " ON CONFLICT DO UPDATE SET value = CAST(CAST(value AS INT) + ?3 AS BLOB)",
            (Shelf.RUN, key, change),
        )


def reserve(
    database: Database, key: bytes, value: bytes, budget: bytes, limit: int | None
) -> bytes:
    held, spent = recall(database, Shelf.RUN, [key, budget])
    if held or (limit is not None and int(spent or 0) >= limit):
        return held
    if limit is not None:
        raise_numbers(database, {budget: 1})
    database.execute("INSERT INTO shelves VALUES (?, ?, ?)", (Shelf.RUN, key, value))
    return value


def browse(database: Database, shelf: Shelf, cursor: int) -> tuple[int, dict[bytes, bytes]]:
    query = "SELECT rowid, key, value FROM shelves WHERE shelf = ? AND rowid > ? ORDER BY 1 LIMIT ?"
    rows = database.rows(query, shelf, cursor, _PAGE)
    return rows[-1][0] if rows else 0, {key: value for _, key, value in rows}


def forget(database: Database, up_to_run: int, after: bytes) -> bytes | None:
    """Forget some of the pages past the key `after`. Returns where to go on from, if anywhere."""
    query = "SELECT key FROM reached WHERE key > ? AND run <= ? ORDER BY key LIMIT ?"
    keys: list[bytes] = [key for (key,) in database.rows(query, after, up_to_run, _PAGE)]
    for key in keys:
        database.execute("DELETE FROM shelves WHERE shelf = ? AND key = ?", (Shelf.PAGES, key))
        database.execute("DELETE FROM reached WHERE key = ?", (key,))
    return keys[-1] if len(keys) == _PAGE else None
