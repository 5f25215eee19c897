"""A request's class and its own attributes as data, so that a subclass comes back as it was."""

from typing import Any

import scrapy
from silkline.errors import UsageError
from silkline.scrapy import stored
from silkline.spider import stored_arguments

_STOCK = {kind.__name__: kind for kind in (scrapy.FormRequest, scrapy.http.JsonRequest)}
_OF_EVERY_REQUEST = {"__dict__", "__weakref__", *scrapy.Request.__slots__}


def pack(request: scrapy.Request) -> dict[str, Any]:
    """Raises `UsageError`."""
    kind = type(request)
    if kind is scrapy.Request or kind in _STOCK.values():
        return {} if kind is scrapy.Request else {"kind": kind.__name__}
    slots = {name for each in kind.__mro__ for name in vars(each).get("__slots__", ())}
    own = {
        name: getattr(request, name) for name in slots - _OF_EVERY_REQUEST if hasattr(request, name)
    }
    try:
        path = stored_arguments.class_path(kind)
    except TypeError as error:
        raise UsageError(f"a request cannot be stored: {error}") from None
    return {"kind": path, "own": stored.pack(kind.__name__, own | getattr(request, "__dict__", {}))}


def build(kept: dict[str, Any], url: str, **arguments: Any) -> scrapy.Request:
    if "own" not in kept and ":" not in kept.get("kind", ""):
        return _STOCK.get(kept.get("kind", ""), scrapy.Request)(url, **arguments)
    kind = stored_arguments.find_class(kept["kind"])
    if not (isinstance(kind, type) and issubclass(kind, scrapy.Request)):
        raise UsageError(
            f"a stored request is a {kept['kind']}, which this program does not define"
        )
    request = kind.__new__(kind)  # its own `__init__` has done its work, and may take anything
    scrapy.Request.__init__(request, url, **arguments)
    for name, value in stored.unpack(kept.get("own", {})).items():
        setattr(request, name, value)
    return request
