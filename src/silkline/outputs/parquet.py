"""Builds `.parquet`. The schema is chosen after seeing every item, so no value is lost to it."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from silkline.outputs.draft import Lines
from silkline.outputs.typed_values import as_text, typed_item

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
    frozenset({"date"}): pa.date32(),
    frozenset({"time"}): pa.time64("us"),
    frozenset({"datetime"}): pa.timestamp("us"),
    frozenset({"datetime in a zone"}): pa.timestamp("us", "UTC"),
    frozenset(): pa.string(),
}
_EXACT = {"Decimal", "int", "long", "huge"}


class _Column:
    """The kinds of value that a field has had, which decide its column's type."""

    def __init__(self, is_inner: bool = False) -> None:
        self._kinds: set[str] = set()
        self._inner = None if is_inner else _Column(is_inner=True)
        self._digits = self._places = 0  # the most before the point, and after it

    def see(self, value: Any) -> None:
        if value is None:
            return
        self._kinds.add(kind := _kind(value))
        if kind in _EXACT:
            number = Decimal(value)
            self._digits = max(self._digits, number.adjusted() + 1)
            self._places = max(self._places, -int(number.as_tuple().exponent))
        elif kind == "list" and self._inner:
            for each in value:
                self._inner.see(each)

    @property
    def _plain_type(self) -> Any:
        width = self._digits + self._places
        if "Decimal" in self._kinds and self._kinds <= _EXACT and width <= 76:
            return (
                pa.decimal128(38, self._places) if width <= 38 else pa.decimal256(76, self._places)
            )
        return _TYPES.get(frozenset(self._kinds))

    @property
    def type(self) -> Any:
        """Text, if no other type holds every value. What is not text is then written as JSON."""
        if self._kinds == {"list"} and self._inner and (inner := self._inner._plain_type):
            return pa.list_(inner)
        return self._plain_type or pa.string()


def _kind(value: Any) -> str:
    kind = type(value)
    if kind is int and abs(value) > 2**53:  # a float would round it
        return "long" if -(2**63) <= value < 2**63 else "huge"
    if kind is Decimal and not value.is_finite():
        return "no number"
    return kind.__name__ + " in a zone" * bool(getattr(value, "tzinfo", None))


def build(lines: Lines, path: Path, fields: Sequence[str] = ()) -> None:
    columns = {name: _Column() for name in fields}
    for item in map(typed_item, lines()):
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
        items.append(typed_item(line))
        size += len(line)
        if size > _GROUP_BYTES or len(items) * width > _GROUP_CELLS:
            yield items
            items, size = [], 0
    if items:
        yield items


def _array(values: list[Any], kind: Any) -> Any:
    if kind == pa.string():
        values = [None if value is None else as_text(value) for value in values]
    return pa.array(values, kind)
