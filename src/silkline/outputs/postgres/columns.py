"""Which column a field goes to, what type that needs, and what is sent for a value."""

from collections.abc import Iterable
from datetime import date, datetime, time
from decimal import Decimal
from hashlib import blake2b
from typing import Any

import msgspec

from silkline.outputs.typed_values import as_text

RUN, NUMBER = "_run", "_n"
LONGEST_NAME = 63  # bytes; PostgreSQL would cut a longer one without a word
_TAKEN = frozenset({"", RUN, NUMBER, "tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"})
_INTEGER, _FLOAT, _EXACT = "bigint", "double precision", "numeric"
_NUMBERS = frozenset({_INTEGER, _FLOAT, _EXACT})
_TYPES = {str: "text", bool: "boolean", float: _FLOAT, Decimal: _EXACT, date: "date"}
_WHOLE_FLOATS = 2**53


def name_for(field: str, ending: str = "") -> str:
    """A name that cannot be kept gets a digest of itself, so that no two fields share a column."""
    spelt = field.encode(errors="replace")
    if field not in _TAKEN and len(spelt) + len(ending) <= LONGEST_NAME and "\0" not in field:
        return field + ending
    start = spelt.replace(b"\0", b"")[: LONGEST_NAME - 9 - len(ending)].decode(errors="ignore")
    return f"{start}_{blake2b(spelt, digest_size=4).hexdigest()}{ending}"


def type_for(values: Iterable[Any], so_far: str | None = None) -> str | None:
    """The type that holds them all, or None if all are null. Only a number's is ever widened."""
    present = [value for value in values if value is not None]
    types = {_type_of(value) for value in present}
    if so_far:
        types = types & _NUMBERS | {so_far} if so_far in _NUMBERS else {so_far}
    if len(types) < 2:
        return next(iter(types), None)
    if not types <= _NUMBERS:
        return "jsonb" if "jsonb" in types else "text"
    is_long = any(type(value) is int and abs(value) > _WHOLE_FLOATS for value in present)
    return _EXACT if _EXACT in types or is_long or so_far == _INTEGER else _FLOAT


def misfit(values: Iterable[Any], column_type: str) -> str | None:
    """The type of a value that the server would guess at or cut, as with "today" for a date."""
    if column_type in ("text", "jsonb"):
        return None
    fitting = _NUMBERS if column_type in _NUMBERS else {column_type}
    return next(iter({_type_of(each) for each in values if each is not None} - fitting), None)


def _type_of(value: Any) -> str:
    kind = type(value)
    if kind is int:
        return _INTEGER if -(2**63) <= value < 2**63 else _EXACT
    if kind in (datetime, time):
        zone = "without" if value.tzinfo is None else "with"
        return f"{'time' if kind is time else 'timestamp'} {zone} time zone"
    return _TYPES.get(kind, "jsonb")


def cell(value: Any, column_type: str) -> Any:
    """Mostly text, which the server reads as its column's type, or refuses."""
    if value is None:
        return None
    if column_type in ("jsonb", "json"):
        return msgspec.json.encode(value).decode()
    if isinstance(value, list) and column_type.endswith("[]"):
        return [cell(each, column_type[:-2]) for each in value]
    return as_text(value)
