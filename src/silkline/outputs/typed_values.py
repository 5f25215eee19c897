"""Decimals, dates and times are text in an item's JSON. Its *kinds* say which texts those are.

Kinds have the item's own structure, less all that is plain: `{"price": "decimal"}`.
"""

from collections.abc import Callable, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import msgspec

from silkline.rules.item_log import item_of, kinds_of

_KINDS: dict[type, str] = {Decimal: "decimal", datetime: "datetime", date: "date", time: "time"}
_TYPES = {name: kind for kind, name in _KINDS.items()}
_PLAIN = frozenset({str, int, float, bool, type(None)})
_DEEPEST = 8


def kinds_in(value: Any, depth: int = 0) -> Any:
    """A value's kinds, or something false if it has none.

    Lists may be long, so one whose first value has none is not read further.
    """
    if type(value) in _PLAIN or depth > _DEEPEST:
        return None
    if isinstance(value, list | tuple):
        first = next((each for each in value if each is not None), None)
        return kinds_in(first, depth + 1) and [kinds_in(each, depth + 1) for each in value]
    if (fields := fields_of(value)) is None:
        return next((name for kind, name in _KINDS.items() if isinstance(value, kind)), None)
    return {
        str(name): found
        for name, each in fields.items()
        if type(each) not in _PLAIN and (found := kinds_in(each, depth + 1))
    }


def fields_of(value: Any) -> Mapping[Any, Any] | None:
    """Those of a dict, a dataclass or a model, by the names that its JSON has."""
    if isinstance(value, dict | Mapping):
        return value
    kind = type(value)
    names = getattr(kind, "__struct_fields__", None) or getattr(kind, "__dataclass_fields__", None)
    if (names := names or getattr(kind, "model_fields", None)) is None:
        return None
    spelt = getattr(kind, "__struct_encode_fields__", names)
    return {key: getattr(value, name, None) for key, name in zip(spelt, names, strict=True)}


def typed_item(line: bytes, convert: Callable[[Any, str], Any] | None = None) -> dict[str, Any]:
    """An item with its values as they were. `convert` is given each of those, and its text."""
    item: dict[str, Any] = msgspec.json.decode(item_of(line))
    if kinds := kinds_of(line):
        _restored(item, msgspec.json.decode(kinds), convert)
    return item


def _restored(value: Any, kinds: Any, convert: Callable[[Any, str], Any] | None) -> Any:
    """A model may have written a value in a way of its own, which then stays as it is."""
    if isinstance(kinds, str) and isinstance(value, str):
        try:
            typed: Any = msgspec.convert(value, _TYPES[kinds])
        except msgspec.ValidationError:
            return value
        return convert(typed, value) if convert else typed
    if isinstance(kinds, dict) and isinstance(value, dict):
        for name in kinds.keys() & value.keys():
            value[name] = _restored(value[name], kinds[name], convert)
    elif isinstance(kinds, list) and isinstance(value, list) and len(kinds) == len(value):
        value[:] = [_restored(*pair, convert) for pair in zip(value, kinds, strict=True)]
    return value


def as_text(value: Any) -> str:
    """Text as it is, and anything else as in the item's JSON, without quotes."""
    if isinstance(value, str):
        return value
    text = msgspec.json.encode(value).decode()
    return text[1:-1] if text.startswith('"') else text
