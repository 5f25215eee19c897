"""JSON as it stands in a script tag: inside wrappers, before other text, or a little wrong."""

import json
import re
from typing import Any

# What hid a script from old browsers and from XML parsers, and the script's own comments.
_PADDING = re.compile(r"(?s)(?:[\s\ufeff;]++|<!--|-->|<!\[CDATA\[|]]>|//[^\n]*+|/\*.*?\*/)*+")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ESCAPES = re.compile(r"(?i)(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f][0-9a-f]{2}")
_STRING = r'("(?:[^"\\]++|\\.)*+"?)'
_COMMENT = re.compile(rf"(?s){_STRING}|//[^\n]*+|/\*.*?(?:\*/|\Z)")
_LAST_COMMA = re.compile(rf"(?s){_STRING}|,(?=\s*+[\]}}])")
_BACKSLASH = re.compile(r"""(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\(')|(\\)""")


def past_padding(text: str, at: int = 0) -> int:
    padding = _PADDING.match(text, at)
    return padding.end() if padding else at


def without_lone_surrogates(text: str) -> str:
    """Half of an emoji, left where a site cut a string short, cannot be written as UTF-8."""
    if not _SURROGATE.search(text):
        return text
    return _ESCAPES.sub(lambda escape: escape[1] or r"\ufffd", text)


def value_at(decoder: json.JSONDecoder, text: str, at: int) -> tuple[Any, int]:
    """The value and where it ends. Raises only ValueError."""
    try:
        return decoder.raw_decode(text, at)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def mended(text: str) -> str:
    """Without the slips that have only one reading: comments, last commas, stray backslashes."""
    text = _LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text))
    return _BACKSLASH.sub(lambda escape: escape[1] or escape[2] or "\\\\", text)
