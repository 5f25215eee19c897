"""Scrapy's items, loaders and selectors as data, so that a request can carry them in the store."""

from dataclasses import dataclass
from typing import Any

import attrs
import parsel
from itemloaders import ItemLoader
from scrapy.link import Link

import scrapy
from silkline.errors import UsageError
from silkline.scrapy.page_methods import is_page_method
from silkline.spider import stored_arguments

_OF_A_PAGE_METHOD = "method", "args", "kwargs", "result"


@dataclass
class Stored:
    """An object of the class at `path`, as in `module:Name`."""

    path: str
    parts: dict[str, Any]


def pack(label: str, values: dict[str, Any]) -> dict[str, Any]:
    packed = {}
    for name, value in values.items():
        try:
            packed[name] = _pack(value)
            if type(value) not in (str, int, bool, float):
                stored_arguments.pack({str(name): packed[name]})
        except (UsageError, TypeError, RecursionError) as error:
            why = str(error).partition("cannot be stored: ")[2] or error
            raise UsageError(f"{label}[{name!r}] cannot be stored: {why}") from None
    return packed


def _pack(value: Any) -> Any:
    kind = type(value)
    if kind in (list, tuple):
        return kind(map(_pack, value))
    if kind is dict:
        return {key: _pack(each) for key, each in value.items()}
    if (parts := _parts(value)) is None:
        return value
    return Stored(stored_arguments.class_path(kind), _pack(parts))


def _parts(value: Any) -> dict[str, Any] | None:
    if isinstance(value, scrapy.Item):
        return dict(value)
    if isinstance(value, ItemLoader):
        context = {
            k: v for k, v in value.context.items() if k not in ("selector", "response", "item")
        }
        return {
            "item": value.item,
            "values": dict(value._values),
            "selector": value.selector,
            "context": context,
        }
    if isinstance(value, parsel.Selector):
        if not isinstance(tag := getattr(value.root, "tag", None), str):  # text, or JSON
            return {"root": value.root, "type": value.type}
        return {"text": value.get(), "type": value.type, "tag": tag}
    if isinstance(value, parsel.SelectorList):
        return {"selectors": list(value)}
    if isinstance(value, Link):
        return {name: getattr(value, name) for name in Link.__slots__}
    if is_page_method(type(value)):
        return {name: getattr(value, name) for name in _OF_A_PAGE_METHOD}
    return attrs.asdict(value, recurse=False) if attrs.has(type(value)) else None


def unpack(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(unpack, value))
    if type(value) is dict:
        return {key: unpack(each) for key, each in value.items()}
    return _rebuild(value.path, unpack(value.parts)) if isinstance(value, Stored) else value


def _rebuild(path: str, parts: dict[str, Any]) -> Any:
    """Only these few kinds are built, and only from classes that the program has imported."""
    kind: Any = stored_arguments.find_class(path)
    if not isinstance(kind, type):
        raise UsageError(f"a stored request holds a {path}, which this program does not define")
    if issubclass(kind, ItemLoader):
        loader = kind(item=parts["item"], selector=parts["selector"], **parts["context"])
        loader._values.clear()
        loader._values.update(parts["values"])
        return loader
    if issubclass(kind, parsel.SelectorList):
        return kind(parts["selectors"])
    if issubclass(kind, parsel.Selector) and "tag" in parts:
        # Parsing wraps an element in a document, where relative paths would miss.
        root = kind(text=parts["text"], type=parts["type"]).root
        return kind(root=next(root.iter(parts["tag"]), root), type=parts["type"])
    if issubclass(kind, scrapy.Item | parsel.Selector | Link):
        return kind(**parts)
    if is_page_method(kind):
        method: Any = object.__new__(kind)  # a subclass may take other arguments
        vars(method).update({name: parts[name] for name in _OF_A_PAGE_METHOD})
        return method
    if attrs.has(kind):
        return kind(**{each.alias: parts[each.name] for each in attrs.fields(kind) if each.init})
    raise UsageError(f"a stored request holds a {path}, which is not an item")
