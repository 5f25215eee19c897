"""The `items` table: a row for each item and a column for each field."""

from collections.abc import Collection, Iterable
from typing import Any

import apsw
import msgspec

Item = dict[str, Any]
RawItem = dict[str, msgspec.Raw]
"""Its values are still JSON. An update needs few of them, and long ones are slow to decode."""

MAX_COLUMNS = 1998  # SQLite is usually built for 2,000; this leaves room for the two below
_OVERFLOW = "_more"
_ROW = "_rowid_"
_TYPES = {str: "TEXT", int: "INTEGER", float: "REAL"}
_OPENS_TEXT = b'"[{'  # in JSON; lists and objects are stored as text too
_DECLARATION = "SELECT sql FROM sqlite_schema WHERE name = 'items'"
_NEW_TABLES = """
DROP TABLE IF EXISTS items;
DROP TABLE IF EXISTS fields;
CREATE TABLE fields (field TEXT PRIMARY KEY, column_name TEXT)
"""


def decoded(item: RawItem, fields: Iterable[str]) -> Item:
    """Those of the fields that it has."""
    return {field: msgspec.json.decode(item[field]) for field in fields if field in item}


class Table:
    """Is told every item, so as to know the columns, and then writes rows."""

    def __init__(self, fields: Iterable[str] = ()) -> None:
        # A column of mixed values has the type "", under which SQLite converts nothing.
        self._types: dict[str, str | None] = dict.fromkeys(fields)
        self._has_more = False

    def note(self, item: RawItem) -> None:
        types = self._types
        for field, value in item.items():
            if field not in types and len(types) == MAX_COLUMNS:
                self._has_more = True
            elif (kind := _type(value)) is None:
                types.setdefault(field, None)
            else:
                types[field] = kind if types.get(field) in (None, kind) else ""

    def create(self, db: apsw.Connection, unchanged: Collection[str] = ()) -> None:
        """Called once all are noted. `refresh` may skip the fields that are `unchanged`.

        If the file has a table with these very columns, that stays, and so do its rows.
        """
        self._db, columns = db, _columns(self._types)
        types = {quoted(columns[field]): kind for field, kind in self._types.items()}
        self._has_more |= not types  # a table needs a column
        if self._has_more:
            types[_OVERFLOW] = "TEXT"
        declared = (f"{name} {kind or ''}".strip() for name, kind in types.items())
        create = f"CREATE TABLE items ({', '.join(declared)})"
        self._is_new = create != db.execute(_DECLARATION).get or columns != _stored_columns(db)
        if self._is_new:
            db.execute(f"{_NEW_TABLES}; {create}")
            db.executemany("INSERT INTO fields VALUES (?, ?)", columns.items())
        marks = ", ?" * len(types)
        self._put = f"REPLACE INTO items ({_ROW}, {', '.join(types)}) VALUES (?{marks})"
        self._others = [field for field in columns if field not in unchanged]
        settings = ", ".join(f"{quoted(columns[field])} = ?" for field in self._others)
        self._refresh = f"UPDATE items SET {settings} WHERE {_ROW} = ?"

    def put(self, row: int, item: RawItem) -> None:
        cells = _cells(item, self._types)
        if self._has_more:
            more = decoded(item, (field for field in item if field not in self._types))
            cells.append(_cell(more or None))
        self._db.execute(self._put, (row, *cells))

    def refresh(self, row: int, item: RawItem) -> None:
        """A quicker `put`, for an item that had this row in the earlier file."""
        if self._is_new or self._has_more:
            self.put(row, item)
        elif self._others:
            self._db.execute(self._refresh, (*_cells(item, self._others), row))


def delete(db: apsw.Connection, row: int) -> None:
    db.execute(f"DELETE FROM items WHERE {_ROW} = ?", (row,))


def read(db: apsw.Connection, row: int, field: str) -> Any:
    """One cell, or None if someone has since deleted the row."""
    column = db.execute("SELECT column_name FROM fields WHERE field = ?", (field,)).get
    if column is None:
        more = db.execute(f"SELECT {_OVERFLOW} FROM items WHERE {_ROW} = ?", (row,)).get
        return more and _cell(msgspec.json.decode(more).get(field))
    return db.execute(f"SELECT items.{quoted(column)} FROM items WHERE {_ROW} = ?", (row,)).get


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _stored_columns(db: apsw.Connection) -> dict[str, str]:
    return dict(db.execute("SELECT field, column_name FROM fields"))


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


def _type(value: msgspec.Raw) -> str | None:
    if memoryview(value)[0] in _OPENS_TEXT:
        return "TEXT"
    return _TYPES.get(type(_cell(msgspec.json.decode(value))))


def _cells(item: RawItem, fields: Iterable[str]) -> list[str | int | float | None]:
    return [_cell(msgspec.json.decode(item[field])) if field in item else None for field in fields]


def _cell(value: Any) -> str | int | float | None:
    if value is None or isinstance(value, str | float):
        return value
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        return int(value)
    return msgspec.json.encode(value).decode()
