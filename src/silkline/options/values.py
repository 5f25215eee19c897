"""Readers for option values. Each takes text from a flag or a Python value, or raises ValueError.

None of them repeats a value that could hold a password.
"""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal

from silkline.errors import UsageError

ALARM = re.compile(r"\s*([^<>=\s](?:[^<>=]*[^<>=\s])?)\s*([<>]=?)\s*(\d+(?:\.\d+)?)\s*(%?)\s*")
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_TO_PRIVATE = {0xDC00 + byte: 0xF700 + byte for byte in range(0x80, 0x100)}
_FROM_PRIVATE = {private: escape for escape, private in _TO_PRIVATE.items()}
_PROXY = re.compile(r"(https?|socks4a?|socks5h?)://(\S*@)?(\[[^\s\]]+\]|[^\s/@:]+)(:\d+)?/?")


def number(kind: type[float], least: float, most: float = 1e12) -> Callable[[Any], Any]:
    wanted = "a whole number" if kind is int else "a number"
    wanted += f" from {least} to {most}" if most < 1e12 else f", {least} or more"

    def read(value: Any) -> Any:
        try:
            found = float(value.removesuffix("%") if isinstance(value, str) else value)
        except (TypeError, ValueError, OverflowError):
            found = math.nan
        if not least <= found <= min(most, 1e12) or kind(found) != found:
            raise ValueError(f"expected {wanted}, not {value!r}")
        return kind(found)

    return read


def switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"expected True or False, not {value!r}")
    return value


def choice(*names: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        if value not in names:
            raise ValueError(f"expected {' or '.join(names)}, not {value!r}")
        return str(value)

    return read


def selector(value: Any) -> str:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        LexborHTMLParser("").css(value)
    except (SelectolaxError, TypeError):
        raise ValueError(f"{value!r} is not a CSS selector") from None
    return str(value)


def patterns(value: Any) -> tuple[str, ...]:
    for each in (found := several(value)):
        try:
            re.compile(each)
        except (re.error, TypeError, OverflowError, RecursionError) as error:
            raise ValueError(f"{each!r} is not a regular expression: {error}") from None
    return found


def size(value: Any) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) *([kmg]?)i?b?", str(value).strip().lower())
    count = float(found[1]) * 1024 ** " kmg".index(found[2] or " ") if found else 0
    if not 1 <= count < math.inf:
        raise ValueError(f"expected a size such as 500kB or 32MB, not {value!r}")
    return int(count)


def span(value: Any) -> float:
    """Seconds, from a number of them, a `timedelta`, or text such as `7d`."""
    text = f"{value.total_seconds():f}" if isinstance(value, timedelta) else str(value)
    if not (found := re.fullmatch(r"(\d{1,12}(?:\.\d+)?) *([smhdw]?)", text.strip())):
        raise ValueError(f"expected a time such as 45s, 30m, 12h, 7d or 2w, not {value!r}")
    return float(found[1]) * _SECONDS_IN[found[2] or "s"]


def several(value: Any) -> tuple[Any, ...]:
    """One value or many, as a tuple."""
    many = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return tuple(value) if many else (value,)


def words(value: Any) -> tuple[str, ...]:
    """A list, or text with commas, as a tuple of names."""
    parts = (part.strip() for each in several(value) for part in str(each).split(","))
    return tuple(dict.fromkeys(filter(None, parts)))


def some_words(value: Any) -> tuple[str, ...]:
    if value is None or not (found := words(value)):
        raise ValueError("expected one name or more")
    return found


def outputs(value: Any) -> tuple[Any, ...]:
    """`outputs/choice.py` says what each may be."""
    return () if value is None else several(value)


def statuses(value: Any) -> frozenset[int]:
    return frozenset(map(number(int, 100, 999), words(value)))


def statuses_or_all(value: Any) -> frozenset[int] | Literal["all"]:
    return "all" if value == "all" else statuses(value)


def token(value: Any) -> str:
    if not isinstance(value, str) or not _TOKEN.fullmatch(value):
        raise ValueError("a name holds only letters, digits and marks such as - and _")
    return value


def header_text(value: Any) -> str:
    if isinstance(value, bytes):
        value = text_of_header(value)
    if not isinstance(value, str | int) or re.search(r"[\r\n\0]", str(value)):
        raise ValueError("a header's value is text with no line break")
    return str(value).strip()


def text_of_header(value: bytes) -> str:
    """Bytes that are not UTF-8 are kept as private characters, as in the charset x-user-defined."""
    return value.decode(errors="surrogateescape").translate(_TO_PRIVATE)


def bytes_of_header(text: str) -> bytes:
    plain = text if text.isascii() else text.translate(_FROM_PRIVATE)
    return plain.encode(errors="surrogateescape")


def headers(value: Any) -> dict[str, str]:
    if isinstance(value, Mapping):
        return {token(name): header_text(text) for name, text in value.items()}
    pairs = [str(line).split(":", 1) for line in several(value)]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("expected 'Name: value'")
    return headers({name.strip(): text for name, text in pairs})


def cookies(value: Any) -> list[dict[str, Any]]:
    """Names and values, or a list of dicts with `name`, `value` and perhaps `domain` and `path`."""
    if isinstance(value, Mapping):
        value = [{"name": name, "value": text} for name, text in value.items()]
    found = []
    for cookie in several(value):
        if not isinstance(cookie, Mapping) or not {"name", "value"} <= cookie.keys():
            raise ValueError("expected names and values")
        given = {key: cookie.get(key) for key in ("name", "value", "domain", "path")}
        texts = {key: _cookie_text(part) for key, part in given.items() if part is not None}
        if not {"name", "value"} <= texts.keys():
            continue
        if re.search(r"[\t\r\n\0]", "".join(texts.values())):
            raise ValueError("a cookie is text with no tab or line break")
        found.append(texts | {"secure": bool(cookie.get("secure"))})
    return found


def _cookie_text(part: Any) -> str:
    try:
        return part.decode() if isinstance(part, bytes) else str(part)
    except UnicodeDecodeError:
        return str(part, "latin-1")


def credentials(value: Any) -> tuple[str, ...]:
    found = several(value)
    if not all(isinstance(each, str) and ":" in each for each in found):
        raise ValueError("expected USER:PASSWORD or https://USER:PASSWORD@HOST")
    return found


def proxies(value: Any) -> tuple[str, ...]:
    given = several(value)
    found = tuple(str(each) if "://" in str(each) else f"http://{each}" for each in given)
    if None in given or not all(map(_PROXY.fullmatch, found)):
        raise ValueError(
            "expected a proxy such as http://USER:PASSWORD@HOST:PORT or socks5h://HOST:PORT"
        )
    return found


def web_url(value: Any) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"https?://\S+", value):
        raise ValueError("expected an http or https URL")
    return value


def alarms(value: Any) -> tuple[str, ...]:
    for rule in (found := several(value)):
        if not ALARM.fullmatch(str(rule)):
            raise ValueError(
                f"expected 'COUNTER > N', 'COUNTER < N' or N%, in quotes, not {rule!r}"
            )
    return found


def home_path(text: str | os.PathLike[str]) -> Path:
    """With `~` expanded. Unlike `Path.expanduser`, it leaves an unknown user's name as it is."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def utf8_path(path: Path) -> Path:
    """SQLite, and a state that notes where its outputs are, can keep no other."""
    if re.search("[\ud800-\udfff]", str(path)):
        shown = os.fsencode(path).decode(errors="replace")
        raise UsageError(f"the path {shown} is not UTF-8; rename it or use another")
    return path


def location(value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or not str(value):
        raise ValueError("expected a path or a URL")
    return str(value) if "://" in str(value) else str(home_path(value))


def local_path(value: Any) -> str:
    if "://" in (found := location(value)):
        raise ValueError("expected a path on this machine")
    return found


def folder(value: Any) -> str:
    if "://" in (found := location(value)) and not found.startswith("s3://"):
        raise ValueError("expected a folder on this machine, or s3://BUCKET/PREFIX")
    return found


def name(value: Any) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"\w[\w.-]{0,99}", value):
        raise ValueError(f"expected letters, digits, '.', '-' and '_', not {value!r}")
    return value
