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


def write(db: apsw.Connection, survey: Iterable[Item], items: Iterable[Item]) -> None:
    """`survey` and `items` are two readings of the same items. Rows are numbered from 1."""
    types, overflows = _types(survey)
    columns = _columns(types)
    declared = [f"{quoted(columns[field])} {types[field] or ''}".strip() for field in types]
    has_more = overflows or not types  # a table needs a column
    declared += [f"{_OVERFLOW} TEXT"] * has_more
    db.execute(f"CREATE TABLE items ({', '.join(declared)})")
    db.executemany("INSERT INTO fields VALUES (?, ?)", columns.items())

    def row(item: Item) -> list[Any]:
        cells = [_cell(item.get(field)) for field in types]
        if has_more:
            cells.append(_cell({name: item[name] for name in item if name not in types} or None))
        return cells

    db.executemany(f"INSERT INTO items VALUES ({','.join('?' * len(declared))})", map(row, items))


def read(db: apsw.Connection, row: int, field: str) -> Any:
    """One cell, or None if someone has since deleted the row."""
    column = db.execute("SELECT column_name FROM fields WHERE field = ?", (field,)).get
    if column is None:
        more = db.execute(f"SELECT {_OVERFLOW} FROM items WHERE {_ROW} = ?", (row,)).get
        return more and _cell(msgspec.json.decode(more).get(field))
    return db.execute(f"SELECT items.{quoted(column)} FROM items WHERE {_ROW} = ?", (row,)).get


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _types(items: Iterable[Item]) -> tuple[dict[str, str | None], bool]:
    """The type of each field that gets a column, and whether any field gets none.

    A column of mixed values has the type "", under which SQLite converts nothing.
    """
    types: dict[str, str | None] = {}
    overflows = False
    for item in items:
        for field, value in item.items():
            if field not in types and len(types) == MAX_COLUMNS:
                overflows = True
            elif value is None:
                types.setdefault(field, None)
            else:
                kind = _TYPES[type(_cell(value))]
                types[field] = kind if types.get(field) in (None, kind) else ""
    return types, overflows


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
