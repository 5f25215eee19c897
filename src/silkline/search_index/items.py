"""The `items` table: a row for each item and a column for each field."""

from collections.abc import Iterable
from typing import Any

import apsw
import msgspec

Item = dict[str, Any]

MAX_COLUMNS = 1998  # SQLite is usually built for 2,000; this leaves room for the two below
_OVERFLOW = "_more"
_ROW = "_rowid_"
_TYPES = {str: "TEXT", int: "INTEGER", float: "REAL"}


class Table:
    """Is told every item, so as to know the columns, and then writes rows."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        # A column of mixed values has the type "", under which SQLite converts nothing.
        self._types: dict[str, str | None] = {}
        self._has_more = False
        self._put = ""

    def note(self, item: Item) -> None:
        types = self._types
        for field, value in item.items():
            if field not in types and len(types) == MAX_COLUMNS:
                self._has_more = True
            elif value is None:
                types.setdefault(field, None)
            else:
                kind = _TYPES[type(_cell(value))]
                types[field] = kind if types.get(field) in (None, kind) else ""

    def create(self) -> None:
        """A table with these very columns stays, since writing over its rows is quicker."""
        db, columns = self._db, _columns(self._types)
        types = {quoted(columns[field]): kind for field, kind in self._types.items()}
        self._has_more |= not types  # a table needs a column
        if self._has_more:
            types[_OVERFLOW] = "TEXT"
        declared = (f"{name} {kind or ''}".strip() for name, kind in types.items())
        create = f"CREATE TABLE items ({', '.join(declared)})"
        if db.execute("SELECT sql FROM sqlite_schema WHERE name = 'items'").get != create:
            db.execute(f"DROP TABLE IF EXISTS items; {create}")
        db.execute(
            "CREATE TABLE IF NOT EXISTS fields (field TEXT PRIMARY KEY, column_name TEXT);"
            "DELETE FROM fields"
        )
        db.executemany("INSERT INTO fields VALUES (?, ?)", columns.items())
        self._put = (
            f"REPLACE INTO items ({_ROW}, {', '.join(types)}) VALUES (?{', ?' * len(types)})"
        )

    def put(self, row: int, item: Item) -> None:
        cells = [_cell(item.get(field)) for field in self._types]
        if self._has_more:
            more = {name: item[name] for name in item if name not in self._types}
            cells.append(_cell(more or None))
        self._db.execute(self._put, (row, *cells))

    def delete(self, row: int) -> None:
        self._db.execute(f"DELETE FROM items WHERE {_ROW} = ?", (row,))


def read(db: apsw.Connection, row: int, field: str) -> Any:
    """One cell, or None if someone has since deleted the row."""
    column = db.execute("SELECT column_name FROM fields WHERE field = ?", (field,)).get
    if column is None:
        more = db.execute(f"SELECT {_OVERFLOW} FROM items WHERE {_ROW} = ?", (row,)).get
        return more and _cell(msgspec.json.decode(more).get(field))
    return db.execute(f"SELECT items.{quoted(column)} FROM items WHERE {_ROW} = ?", (row,)).get


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _columns(fields: Iterable[str]) -> dict[str, str]:
    """SQLite ignores the case of ASCII letters in names, so `Name` after `name` is `Name_2`."""
    columns = {field: field.replace("\0", "_") or "_" for field in fields}
    wanted = {_key(name) for name in columns.values()}
    taken = {_key(_OVERFLOW), _key(_ROW)}
    for field, name in columns.items():
        number = 1
        while (key := _key(columns[field])) in taken or (number > 1 and key in wanted):
            number += 1
            columns[field] = f"{name}_{number}"
        taken.add(key)
    return columns


def _key(name: str) -> bytes:
    return name.encode().lower()


def _cell(value: Any) -> str | int | float | None:
    if value is None or isinstance(value, str | float):
        return value
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        return int(value)
    return msgspec.json.encode(value).decode()
