"""Writing to the full-text tables. They are quick only while rows come in rising order."""

from typing import TypeAlias

import apsw

Entry: TypeAlias = tuple[str, dict[str, str]]
"""A table, less its `search_`, and the text for each of its columns."""


def insert(db: apsw.Connection, table: str, row: int, columns: dict[str, str]) -> None:
    names, marks = ", ".join(columns), ", ?" * len(columns)
    db.execute(
        f"INSERT INTO search_{table} (rowid, {names}) VALUES (?{marks})", (row, *columns.values())
    )


def delete(db: apsw.Connection, table: str, row: int, columns: dict[str, str]) -> None:
    """`columns` must be what was inserted, since the tables keep no copy of it.

    FTS5's `contentless_delete` needs no text, but it leaves the totals that BM25 uses as they were.
    """
    insert(db, table, row, {f"search_{table}": "delete", **columns})
