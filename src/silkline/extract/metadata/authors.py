"""Authors' names as pages write them, made into one line."""

import html
import re
from collections.abc import Iterable

from silkline.extract.text import tidy

MAX_AUTHORS = 100
_LONGEST = 200
_TAG = re.compile(r"<[^<>]*>")
_LEAD = re.compile(
    r"(?i)^(?:(?:(?:written|posted|published) )?by(?::? |:?$)|(?:author|autor|text): ?)"
)
_FOREIGN_LEAD = re.compile(r"^(?:[Vv]on|[Pp][ao]r) (?=[A-Z]\S* \S)")  # "Von Trapp" is a name
_ADDRESS = re.compile(r"[(<]?(?:(?:https?:)?//|\bwww\.|(?<!\S)\S*@)\S*", re.IGNORECASE)
_NOT_A_NAME = re.compile(
    r"(?i)^(?:[\W\d_]*|null|none|undefined|unknown|n/a|author|array|\[object object]|[/#].*)$"
    r"|\{\{|\$\{|%\w+%|\w\.\w+/"
)
_INVERTED = re.compile(r"([^,]+), (?!(?i:inc|ltd|llc|jr|sr|ph\.?d|md)\b)([^,]+)")


def line(written: Iterable[str]) -> str | None:
    """Each name once, without addresses and placeholders."""
    names: dict[str, str] = {}
    for name in filter(None, map(_name, written)):
        names.setdefault(name.casefold(), name)
        if len(names) == MAX_AUTHORS:
            break
    return ", ".join(names.values()) or None


def given_name_first(written: str) -> str:
    """Catalogues write "Lovelace, Ada", which in a line of names would read as two."""
    inverted = _INVERTED.fullmatch(written.strip())
    return f"{inverted[2]} {inverted[1]}" if inverted else written


def _name(written: str) -> str | None:
    if len(written) > _LONGEST:
        return None
    name = tidy(_ADDRESS.sub("", _TAG.sub("", html.unescape(written))))
    name = _FOREIGN_LEAD.sub("", _LEAD.sub("", name)).strip(" ,;:|-·•")
    return None if _NOT_A_NAME.search(name) else name
