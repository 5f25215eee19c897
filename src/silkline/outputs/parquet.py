"""Builds `.parquet`. The schema is chosen after seeing every item, so no value is lost to it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from silkline.outputs.draft import Lines

_GROUP_BYTES = 8 * 1024 * 1024
_GROUP_CELLS = 500_000
_TYPES = {
    frozenset({"bool"}): pa.bool_(),
    frozenset({"int"}): pa.int64(),
    frozenset({"long"}): pa.int64(),
    frozenset({"int", "long"}): pa.int64(),
    frozenset({"float"}): pa.float64(),
    frozenset({"int", "float"}): pa.float64(),
    frozenset({"str"}): pa.string(),
    frozenset(): pa.string(),
}


class _Column:
    """The kinds of value that a field has had, which decide its column's type."""

    def __init__(self) -> None:
        self._kinds: set[str] = set()
        self._inner_kinds: set[str] = set()

    def see(self, value: Any) -> None:
        if value is not None:
            self._kinds.add(_kind(value))
        if isinstance(value, list):
            self._inner_kinds.update(_kind(each) for each in value if each is not None)

    @property
    def type(self) -> Any:
        """Text, if no other type holds every value. What is not text is then written as JSON."""
        if self._kinds == {"list"} and (inner := _TYPES.get(frozenset(self._inner_kinds))):
            return pa.list_(inner)
        return _TYPES.get(frozenset(self._kinds), pa.string())


def _kind(value: Any) -> str:
    if type(value) is int and abs(value) > 2**53:  # a float would round it
        return "long" if -(2**63) <= value < 2**63 else "huge"
    return type(value).__name__


def build(lines: Lines, path: Path, fields: Sequence[str] = ()) -> None:
    columns = {name: _Column() for name in fields}
    for item in map(msgspec.json.decode, lines()):
        for name, value in item.items():
            (columns.get(name) or columns.setdefault(name, _Column())).see(value)
    schema = pa.schema([(name, column.type) for name, column in columns.items()])
    # Given a name, pyarrow would take one with a colon for a URL.
    with path.open("wb") as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for items in _groups(lines, len(columns)):
            arrays = [_array([item.get(each.name) for item in items], each.type) for each in schema]
            writer.write_table(pa.Table.from_arrays(arrays, schema=schema))


def _groups(lines: Lines, width: int) -> Iterator[list[dict[str, Any]]]:
    items, size = [], 0
    for line in lines():
        items.append(msgspec.json.decode(line))
        size += len(line)
        if size > _GROUP_BYTES or len(items) * width > _GROUP_CELLS:
            yield items
            items, size = [], 0
    if items:
        yield items


def _array(values: list[Any], kind: Any) -> Any:
    if kind == pa.string():
        values = [v if v is None or isinstance(v, str) else msgspec.json.encode(v) for v in values]
    return pa.array(values, kind)
