"""Reads `--cookies FILE`: a Netscape cookies.txt, a browser's JSON, or a copied Cookie header."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from w3lib.encoding import html_to_unicode

_LARGEST = 10 << 20
HTTP_ONLY = "#HttpOnly_"
_NETSCAPE = re.compile(
    r"(?i)(\S+)\s+(true|false)\s+(\S*)\s+(true|false)(?:\t\t|[ \t]+(-?[\d.]+)[ \t]+)(\S+)[ \t]*(.*)"
)
_PAIRS = re.compile(r"""(['"]?)([^\s=;'"]+=.*)\1""")
# In a block of request headers, or in a command for curl.
_AMONG_HEADERS = re.compile(r"""(?im)(['"])(?:cookie: *|(?<=-b .))(.*?)\1|^cookie:?\s+([^\r\n]*)""")
# What browsers, their add-ons and their drivers call each part.
_NAMES = {
    "name": ("name", "name raw", "key"),
    "value": ("value", "content raw"),
    "domain": ("domain", "host raw", "host", "url"),
    "path": ("path", "path raw"),
    "expires": ("expirationdate", "expires raw", "expires", "expiry"),
    "secure": ("secure", "issecure", "send for raw"),
    "host_only": ("hostonly", "this domain only raw"),
    "http_only": ("httponly", "ishttponly", "http only raw"),
}
_LATEST = 253402300799  # the year 9999, in seconds; a larger number is in smaller units


class Cookie(NamedTuple):
    """A `domain` with a dot before it covers its subdomains. An empty one is the seeds' own."""

    name: str
    value: str
    domain: str = ""
    path: str = "/"
    expires: int = 0  # or 0 for the session
    secure: bool = False
    http_only: bool = False

    def line(self) -> bytes:
        """As `rules/cookies.py` keeps it."""
        wide, secure = (str(each).upper() for each in (self.domain.startswith("."), self.secure))
        domain = HTTP_ONLY * self.http_only + self.domain.strip("[]")
        parts = domain, wide, self.path, secure, str(self.expires), self.name, self.value
        return "\t".join(parts).encode(errors="replace")


def read(path: Path) -> list[Cookie]:
    """Raises OSError, or ValueError with a message that quotes no value."""
    with path.open("rb") as file:
        data = file.read(_LARGEST + 1)
    if len(data) > _LARGEST:
        raise ValueError(f"it is larger than {_LARGEST >> 20} MB")
    text = html_to_unicode(None, data)[1].strip()
    if "\0" in text:
        raise ValueError("it is not text; a browser's own database has to be exported")
    found = [*(_of_json(text) if text.startswith(("[", "{")) else _of_lines(text))]
    if not found:
        raise ValueError("there is no cookie in it")
    for cookie in found:
        if re.search(r"[\t\r\n\0]", "".join(cookie[:4])):
            raise ValueError(f"the cookie {cookie.name[:40]!r} holds a tab or a line break")
    return found


def _of_lines(text: str) -> Iterator[Cookie]:
    if header := _AMONG_HEADERS.search(text):
        text = header[2] or header[3] or ""
    for number, written in enumerate(re.split(r"\r\n?|\n", text), 1):
        line, cells = written.strip().removeprefix(HTTP_ONLY), written.split("\t")
        if not line or line.startswith("#") or cells[:2] == ["Name", "Value"]:
            continue
        if found := _NETSCAPE.fullmatch(line):
            host, wide, path, secure, expires, name, value = found.groups()
            domain, http_only = _domain(host, not _is_true(wide)), HTTP_ONLY in written[:20]
            yield Cookie(
                name, value, domain, path or "/", _time(expires), _is_true(secure), http_only
            )
        elif len(cells) >= 5 and cells[3].startswith("/"):  # a row of a browser's own table
            name, value, host, path, expires = cells[:5]
            yield Cookie(name, value, _domain(host, host[:1] != "."), path, _time(expires))
        elif found := _PAIRS.fullmatch(line):
            pairs = (pair.strip().partition("=") for pair in found[2].split(";"))
            yield from (Cookie(name, value) for name, mark, value in pairs if mark)
        elif len(cells) != 7:  # or else it is a cookie with no name
            raise ValueError(f"line {number} is neither of a cookies.txt nor a Cookie header")


def _of_json(text: str) -> Iterator[Cookie]:
    try:
        given = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not valid JSON: {error.msg}, in line {error.lineno}") from None
    except RecursionError:
        raise ValueError("its JSON nests too deeply") from None
    if isinstance(given, dict):
        given = next((v for k, v in given.items() if k.lower().endswith("cookies")), given)
    if isinstance(given, dict) and not {"name", "value"} <= given.keys():
        given = [{"name": name, "value": value} for name, value in given.items()]
    for number, each in enumerate(given if isinstance(given, list) else [given], 1):
        yield _of_object(each if isinstance(each, dict) else {}, number)


def _of_object(written: dict[str, Any], number: int) -> Cookie:
    given = {name.lower(): value for name, value in written.items() if value is not None}
    parts = {
        part: next((given[name] for name in names if name in given), "")
        for part, names in _NAMES.items()
    }
    if given.keys().isdisjoint(_NAMES["name"]) or not isinstance(parts["value"], str | int):
        raise ValueError(f"its entry {number} is not a cookie with a name and a value")
    host = str(parts["domain"]).rpartition("://")[2].partition("/")[0]
    host_only = not host.startswith(".") if parts["host_only"] == "" else parts["host_only"]
    return Cookie(
        str(parts["name"]),
        str(parts["value"]),
        _domain(host, _is_true(host_only)),
        str(parts["path"] or "/"),
        0 if _is_true(given.get("session")) else _time(parts["expires"]),
        _is_true(parts["secure"]),
        _is_true(parts["http_only"]),
    )


def _domain(written: str, host_only: bool) -> str:
    host = re.sub(r"^([^:]*):\d+$", r"\1", written.lower()).strip(".[]")
    host = host.removesuffix(".local") if host == "localhost.local" else host  # Python's spelling
    return host if host_only or not host else f".{host}"


def _is_true(value: Any) -> bool:
    return str(value).lower() in ("true", "1")


def _time(value: Any) -> int:
    seconds = 0
    with suppress(ValueError, OverflowError):
        is_a_date = isinstance(value, str) and "-" in value[1:]
        seconds = int(datetime.fromisoformat(value).timestamp() if is_a_date else float(str(value)))
    while seconds > _LATEST:
        seconds //= 1000
    return max(seconds, 0)
