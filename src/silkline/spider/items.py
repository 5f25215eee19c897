"""What counts as an item, and its form in the item log: one JSON object."""

import dataclasses
import os
from collections.abc import Callable, Generator, Iterable, Mapping
from typing import Any

import msgspec

from silkline.errors import UsageError
from silkline.outputs.typed_values import fields_of
from silkline.rules.item_log import item_of

_EMPTY: tuple[object, ...] = None, "", [], {}


def is_item(value: Any) -> bool:
    return isinstance(value, (dict, Mapping, msgspec.Struct)) or (
        not isinstance(value, type)
        and (dataclasses.is_dataclass(value) or hasattr(value, "model_dump"))
    )


def checked(value: Any) -> Any:
    if is_item(value):
        return value
    hint = "; use `yield from` for several" if isinstance(value, list | Generator) else ""
    raise UsageError(
        f"a {type(value).__name__} is neither a Request nor an item"
        f" (a dict, a dataclass, or a msgspec or pydantic model){hint}"
    )


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, os.PathLike | str):
        return str(value)
    hint = "; did you forget .get()?" if "Selector" in type(value).__name__ else ""
    raise TypeError(f"a {type(value).__name__} has no form in JSON{hint}")


_encode: Callable[[Any], bytes] = msgspec.json.Encoder(enc_hook=_plain).encode


def encode_item(item: Any) -> bytes:
    try:
        if (encoded := _encode(item)).startswith(b"{"):
            return encoded
        problem = f"a {type(item).__name__} is not an item, since its JSON has no named fields"
    except (TypeError, ValueError, RecursionError) as error:
        problem = f"an item cannot be stored: {error}"
    for name, value in (fields_of(item) or {}).items():
        try:
            _encode(value)
        except (TypeError, ValueError, RecursionError) as error:
            problem = f"the item's field {name!r} cannot be stored: {error}"
    raise UsageError(problem)


def missing_fields(item: bytes, required: Iterable[str]) -> list[str]:
    """The required fields that an encoded item lacks or leaves empty. 0 and false are values."""
    fields = msgspec.json.decode(item_of(item))
    return [name for name in required if fields.get(name) in _EMPTY]


def is_mostly_filled(item: bytes) -> bool:
    """Whether more than half of an encoded item's fields have a value."""
    values = msgspec.json.decode(item_of(item)).values()
    return 2 * sum(value not in _EMPTY for value in values) > len(values)
