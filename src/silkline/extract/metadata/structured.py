"""The data that a page publishes for machines: JSON-LD, microdata and Open Graph."""

import html
import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from silkline.errors import PageLimitError
from silkline.extract.metadata import json_text, microdata
from silkline.extract.metadata.room import MAX_BYTES, MAX_DEPTH, VALUE, Room, size_of

_OPEN_GRAPH = re.compile(
    r"(?:og|article|books?|business|music|place|product|profile|restaurant|video):."
)
_LINK = re.compile(r"og:(?:url|(?:image|video|audio)(?::url|:secure_url)?)")
_ESCAPED = re.compile(r"[\s\[{]++&(?:quot|#34|#x22);")


def read(tree: LexborHTMLParser, resolve: Callable[[str], str]) -> dict[str, Any]:
    """`resolve` makes a link absolute, or raises ValueError."""
    return {
        "json_ld": json_ld(tree),
        "microdata": microdata.read(tree, resolve),
        "open_graph": _open_graph(tree, resolve),
    }


def json_ld(tree: LexborHTMLParser) -> list[dict[str, Any]]:
    """The objects of every block that can be read and stored, in the page's order."""
    found: list[dict[str, Any]] = []
    room = Room(tree)
    for script in tree.css('script[type*="ld+json" i]'):
        media_type = (script.attributes["type"] or "").partition(";")[0]
        if media_type.strip().lower() == "application/ld+json":
            with suppress(ValueError, PageLimitError), room.block():
                found += _objects(_storable(_block(script.text()), room, 0))
    return found


def _integer(digits: str) -> int | str:
    """One past 64 bits is likely an identifier, which a float would round."""
    return number if len(digits) <= 20 and -(2**63) <= (number := int(digits)) < 2**63 else digits


def _fraction(digits: str) -> float | None:
    return number if math.isfinite(number := float(digits)) else None


_DECODER = json.JSONDecoder(
    strict=False, parse_int=_integer, parse_float=_fraction, parse_constant=_fraction
)


def _block(text: str) -> list[Any]:
    if len(text) > MAX_BYTES:
        raise PageLimitError("the block is too large")
    if _ESCAPED.match(text):  # a template took it for HTML
        text = html.unescape(text)
    try:
        return _values(text)
    except json.JSONDecodeError:
        return _values(json_text.mended(text))


def _values(text: str) -> list[Any]:
    """Some pages put several in one block, with or without commas."""
    text = json_text.without_lone_surrogates(text)
    values, at = [], json_text.past_padding(text)
    while at < len(text):
        value, at = json_text.value_at(_DECODER, text, at)
        values.append(value)
        at = json_text.past_padding(text, at)
        at = json_text.past_padding(text, at + text.startswith(",", at))
    return values


def _storable(value: Any, room: Room, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise PageLimitError("the block is nested too deeply")
    room.keep(size_of(value) if isinstance(value, str) else VALUE)
    if isinstance(value, list):
        return [_storable(each, room, depth + 1) for each in value]
    if isinstance(value, dict):
        room.keep(sum(map(size_of, value)))
        # BSON ends a key at a NUL.
        return {k.replace("\0", ""): _storable(v, room, depth + 1) for k, v in value.items()}
    return value


def _objects(value: Any) -> list[dict[str, Any]]:
    if isinstance(value, list):
        return [found for each in value for found in _objects(each)]
    return [value] if value and isinstance(value, dict) else []


def _open_graph(tree: LexborHTMLParser, resolve: Callable[[str], str]) -> dict[str, Any]:
    found: dict[str, list[str]] = {}
    room = Room(tree)
    for meta in tree.css("meta[content]"):
        attributes = meta.attributes
        names = f"{attributes.get('property') or ''} {attributes.get('name') or ''}".lower()
        content = (attributes["content"] or "").strip()
        for name in dict.fromkeys(filter(_OPEN_GRAPH.match, names.split())) if content else ():
            with suppress(ValueError, PageLimitError), room.block():
                room.work(len(content))
                value = resolve(content) if _LINK.fullmatch(name) else content
                room.work(len(value))
                room.keep(size_of(name) + size_of(value))
                found.setdefault(name, []).append(value)
    # A theme and a plugin often both write the same tags.
    return {name: values if len(set(values)) > 1 else values[0] for name, values in found.items()}
