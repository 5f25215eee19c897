"""The JSON that a script tag holds, as its whole text or in a variable. Nothing is evaluated."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NoReturn
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from silkline.extract.metadata.json_text import past_padding, value_at, without_lone_surrogates

MAX_ASSIGNMENTS = 20  # each may cost a pass over its script
_GLOBAL = r"(?:window|self|globalThis)"
_VARIABLE = re.compile(rf"""(?:{_GLOBAL}\.)?([\w$.]+)|{_GLOBAL}\[["']([^"']+)["']]""")
_EQUALS = r"\s*+=(?![=>])"
_ANY_ASSIGNMENT = re.compile(rf"""(?:(?:var|let|const)\s++)?[\w$][\w$.\[\]"']*+{_EQUALS}""")
# Only at the start of a line is it sure, without parsing the script, that these open a comment.
_COMMENT = r"^[ \t]*+(?://[^\n]*+|/\*.*?(?:\*/|\Z))"
_PARSE = re.compile(r"JSON\s*+\.\s*+parse\s*+\(\s*+(decodeURI(?:Component)?\s*+\(\s*+)?")
_STRING = re.compile(
    r"""(?s)(?:"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|`(?:[^`\\$]++|\\.|\$(?!\{))*+`)"""
    r"(?=\s*+[,)])"
)
_ESCAPE = re.compile(r"(?s)\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]{1,6})}|(.))")
_ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "0": "\0", "\n": ""}
_OPERATOR = re.compile(r"[ \t]*+[(\[\w]|\s*+(?!-->|//|/\*)[-+*/%.?&]")


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"it has {constant}")


_DECODER = json.JSONDecoder(strict=False, parse_constant=_refuse)


def read(tree: LexborHTMLParser, name: str) -> Any | None:
    """`name` is a script's id, a variable that a script assigns, or a CSS selector of a script.

    Gives None if there is none such, and raises ValueError if there is and it is not JSON.
    """
    scripts = tree.css("script")
    places = [_whole(script) for script in scripts if script.id == name][:1]
    places += islice(_assignments(scripts, name), MAX_ASSIGNMENTS)
    empty, causes = None, []
    for text, at in places or _selected(tree, name):
        try:
            value = _document(text) if at is None else _expression(text, at)
        except ValueError as error:
            causes.append(_cause(error))
            continue
        if value not in (None, {}, []):  # a variable is often declared empty, and filled later
            return value
        empty = value
    if causes:
        raise ValueError(f"{name} is in the page, but is not JSON: {causes[0]}")
    return empty


def _whole(script: LexborNode) -> tuple[str, int | None]:
    """Its text, and where the value starts if the script opens with an assignment."""
    text = without_lone_surrogates(script.text())
    assignment = _ANY_ASSIGNMENT.match(text, past_padding(text))
    return text, assignment.end() if assignment else None


def _selected(tree: LexborHTMLParser, selector: str) -> list[tuple[str, int | None]]:
    try:
        nodes = tree.css(selector)
    except SelectolaxError:  # an id or a variable need not be a valid selector
        return []
    return [_whole(node) for node in [node for node in nodes if node.tag == "script"][:1]]


def _assignments(scripts: list[LexborNode], name: str) -> Iterator[tuple[str, int | None]]:
    if not (variable := _VARIABLE.fullmatch(name)):
        return
    bare = variable[1] or variable[2]
    escaped = re.escape(bare)
    target = rf"""(?:{_GLOBAL}\.|this\.)?{escaped}|{_GLOBAL}\[["']{escaped}["']]"""
    pattern = re.compile(rf"""(?ms){_COMMENT}|(?<![\w$.?&"'-])({target}){_EQUALS}""")
    for script in scripts:
        if "json" not in (script.attributes.get("type") or "") and bare in (text := script.text()):
            text = without_lone_surrogates(text)
            yield from ((text, found.end()) for found in pattern.finditer(text) if found[1])


def _document(text: str) -> Any:
    if (start := past_padding(text)) == len(text):
        raise ValueError("it is empty")
    value, end = value_at(_DECODER, text, start)
    if (end := past_padding(text, end)) < len(text):
        raise json.JSONDecodeError("More follows the value", text, end)
    return value


def _expression(text: str, at: int) -> Any:
    at = past_padding(text, at)
    if call := _PARSE.match(text, at):
        if not (string := _STRING.match(text, call.end())):
            raise json.JSONDecodeError("JSON.parse is not given one plain string", text, call.end())
        argument = _unescaped(string[0][1:-1])
        return _document(without_lone_surrogates(unquote(argument) if call[1] else argument))
    value, end = value_at(_DECODER, text, at)
    if _OPERATOR.match(text, end):
        raise json.JSONDecodeError("The value is part of an expression", text, end)
    return value


def _unescaped(literal: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if digits := escape[1] or escape[2] or escape[3]:
            return chr(int(digits, 16))
        return _ESCAPED.get(escape[4], escape[4])

    # JavaScript writes a character past U+FFFF as two escapes, which UTF-16 joins.
    halves = _ESCAPE.sub(character, literal).encode("utf-16", "surrogatepass")
    return halves.decode("utf-16", "replace")


def _cause(error: ValueError) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return str(error)
    what, there = error.msg.removesuffix(" at"), error.doc[error.pos : error.pos + 40]
    return f"{what[0].lower()}{what[1:]} at {repr(there) if there else 'its end'}"
