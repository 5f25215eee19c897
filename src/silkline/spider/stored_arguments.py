"""A request's callbacks as names, and its `cb_kwargs` as bytes. Nothing is ever unpickled."""

import dataclasses
import sys
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import reduce
from pathlib import Path, PosixPath
from typing import Any
from uuid import UUID

import msgspec

from silkline.errors import UsageError
from silkline.spider.download import Download
from silkline.spider.request import Callback, Request

_AS_TEXT: dict[type, Callable[[str], Any]] = {
    int: int,
    date: date.fromisoformat,
    datetime: datetime.fromisoformat,
    time: time.fromisoformat,
    Decimal: Decimal,
    UUID: UUID,
    PosixPath: Path,
}
# Requests stored in format 1 name silkline's own records, such as a `Hit`, by these modules.
_MOVED = {
    "silkline.index.hits": "silkline.search_index.hits",
    "silkline.settings": "silkline.options.settings",
}
_CONTAINERS = (list, tuple, set, frozenset)
_READERS: dict[str, Callable[[Any], Any]] = {
    **{kind.__name__: read for kind, read in _AS_TEXT.items()},
    **{kind.__name__: kind for kind in (*_CONTAINERS, dict)},
    "timedelta": lambda parts: timedelta(*parts),
    "range": lambda parts: range(*parts),
}


def of(request: Request, spider: object) -> tuple[str | None, str | None, bytes | None]:
    """A request's callback, errback and `cb_kwargs` as they are stored. Raises `UsageError`."""
    arguments = pack(request.cb_kwargs) if request.cb_kwargs else None
    return _name(request.callback, spider), _name(request.errback, spider), arguments


def _name(callback: Callback | None, spider: object) -> str | None:
    if callback is None:
        return None
    name = callback if isinstance(callback, str) else getattr(callback, "__name__", "")
    method = getattr(spider, name, None)
    if not callable(method) or not (isinstance(callback, str) or method == callback):
        raise UsageError(
            f"the callback {name or callback!r} cannot be stored: it must be a method of"
            f" {type(spider).__name__}, with any arguments in cb_kwargs"
        )
    return name


def pack(kwargs: Mapping[str, Any]) -> bytes:
    """Raises `UsageError`, with its name, for an argument that cannot be stored."""
    packed = {}
    for name, value in kwargs.items():
        try:
            if not isinstance(name, str):
                raise TypeError("an argument's name is text")
            packed[name] = msgspec.Raw(msgspec.msgpack.encode(_pack(value)))
        except (TypeError, ValueError, AttributeError, RecursionError) as error:
            raise UsageError(f"cb_kwargs[{name!r}] cannot be stored: {error}") from None
    return msgspec.msgpack.encode(packed)


def unpack(data: bytes | None) -> dict[str, Any]:
    return {k: _unpack(v) for k, v in msgspec.msgpack.decode(data).items()} if data else {}


def _pack(value: Any) -> Any:
    """A plain value, or a list of a type's name and its contents."""
    kind = type(value)
    if value is None or kind in (str, bool, float, bytes) or (kind is int and abs(value) < 2**63):
        return value
    if kind in _AS_TEXT:
        return [kind.__name__, str(value)]
    if kind is timedelta:
        return ["timedelta", _pack([value.days, value.seconds, value.microseconds])]
    if kind is range:
        return ["range", _pack([value.start, value.stop, value.step])]
    if kind in _CONTAINERS:
        return [kind.__name__, *map(_pack, value)]
    if (fields := _fields(value)) is not None:
        return [class_path(kind), _pack(fields)]
    if isinstance(value, Mapping):
        return ["dict", *map(_pack, value.items())]
    if isinstance(value, str):
        return str(value)
    raise TypeError(f"it holds a {kind.__name__}; pass data such as text, numbers, lists or dicts")


def _unpack(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    name, contents = value[0], [_unpack(each) for each in value[1:]]
    if name in ("dict", *(kind.__name__ for kind in _CONTAINERS)):
        return _READERS[name](contents)
    return _READERS[name](contents[0]) if name in _READERS else _rebuild(name, contents[0])


def _fields(value: Any) -> dict[str, Any] | None:
    if isinstance(value, type):
        return None
    if isinstance(value, Enum):
        return {"value": value.value}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return dict(value._asdict())
    if dataclasses.is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.asdict(value)
    return dict(value) if hasattr(value, "model_construct") else None


def _rebuild(path: str, fields: dict[str, Any]) -> Any:
    """Only record classes that the program has already imported are ever built."""
    kind = find_class(path)
    if isinstance(kind, type):
        if issubclass(kind, Enum):
            return kind(fields["value"])
        if dataclasses.is_dataclass(kind):
            if kind is Download:  # it is marked anew by each process
                return Download(fields["url"], fields["options"])
            record = object.__new__(kind)
            for name, value in fields.items():
                object.__setattr__(record, name, value)
            return record
        if issubclass(kind, msgspec.Struct) or (issubclass(kind, tuple) and hasattr(kind, "_make")):
            return kind(**fields)
        if hasattr(kind, "model_construct"):
            return kind.model_construct(**fields)
    raise UsageError(f"a stored request holds a {path}, which this program does not define")


def class_path(kind: type) -> str:
    path = f"{kind.__module__}:{kind.__qualname__}"
    if find_class(path) is not kind:
        raise TypeError(f"{kind.__name__} is not defined at the top level of a module")
    return path


def find_class(path: str) -> Any:
    """What is at a path, or None. No module is imported to find it."""
    module, _, name = path.partition(":")
    module = _MOVED.get(module, module)
    return reduce(
        lambda at, part: getattr(at, part, None), name.split("."), sys.modules.get(module)
    )
