"""Writes an item's fields as YAML that versions 1.1 and 1.2 read alike.

Text is always in double quotes and on one line, so nothing in it can become syntax.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

_PLAIN_KEY = re.compile(
    r"(?!(y|n|yes|no|on|off|true|false|null)\Z)[a-z_]\w*", re.IGNORECASE | re.ASCII
)
# What JSON leaves bare, but YAML refuses or takes for a line break. And the end of three hyphens,
# for the many readers that split a file at any `---`.
_NEEDS_ESCAPE = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]|(?<=--)-")
_LONGEST_KEY = 1000  # YAML looks only 1,024 characters ahead for the colon
_DEEPEST = 50  # parsers recurse


def front_matter(fields: Mapping[str, Any]) -> str:
    lines = (_pair(name, value, 0, "\n") + "\n" for name, value in fields.items())
    return f"---\n{''.join(lines)}---\n"


def _pair(name: str, value: Any, depth: int, gap: str) -> str:
    key = name if _PLAIN_KEY.fullmatch(name) else _quoted(name)
    if len(key) > _LONGEST_KEY:
        key = f"? {key}{gap}"
    return f"{key}: {_value(value, depth + 1)}"


def _value(value: Any, depth: int) -> str:
    if isinstance(value, str):
        return _quoted(value)
    if isinstance(value, list | dict) and depth > _DEEPEST:
        return _quoted(json.dumps(value, ensure_ascii=False))
    if isinstance(value, list):
        return f"[{', '.join(_value(each, depth + 1) for each in value)}]"
    if isinstance(value, dict):
        return f"{{{', '.join(_pair(name, each, depth, ' ') for name, each in value.items())}}}"
    if isinstance(value, float) and "." not in repr(value):  # YAML 1.1 takes 1e+16 for text
        return repr(value).replace("e", ".0e")
    return json.dumps(value)


def _quoted(text: str) -> str:
    quoted = json.dumps(text, ensure_ascii=False)
    return _NEEDS_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)
