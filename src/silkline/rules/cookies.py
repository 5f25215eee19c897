"""Cookies as lines of a Netscape cookie file, the form in which libcurl takes and gives them.

A line is domain, subdomains, path, secure, expiry, name and value, with tabs between.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def lines(cookies: Iterable[Mapping[str, Any]], host: str) -> list[bytes]:
    """For cookies that a spider gives, each with `name` and `value`."""
    found = []
    for cookie in cookies:
        domain = cookie.get("domain")
        scope = [f".{domain.lstrip('.')}", "TRUE"] if domain else [host.strip("[]"), "FALSE"]
        terms = [cookie.get("path") or "/", "TRUE" if cookie.get("secure") else "FALSE", "0"]
        found.append("\t".join([*scope, *terms, cookie["name"], cookie["value"]]).encode())
    return found


def changes(before: Sequence[bytes], after: Sequence[bytes], jar: str) -> dict[bytes, bytes]:
    """By the names that a store keeps them under. An empty line is a deleted cookie."""
    old, new = ({_name(line, jar): line for line in each} for each in (before, after))
    gone = dict.fromkeys(old.keys() - new.keys(), b"")
    return gone | {name: line for name, line in new.items() if old.get(name) != line}


def _name(line: bytes, jar: str) -> bytes:
    domain, _, path, _, _, name, *_ = line.removeprefix(b"#HttpOnly_").split(b"\t")
    return b"\t".join((domain.lower(), path, name, jar.encode()))


class Jars:
    """A worker's copy of the crawl's cookies. libcurl reads, matches and expires them."""

    def __init__(self) -> None:
        self._kept: dict[tuple[bytes, bytes], dict[bytes, bytes]] = {}

    def update(self, cookies: Mapping[bytes, bytes]) -> None:
        for name, line in cookies.items():
            domain, _, _, jar = name.split(b"\t", 3)
            kept = self._kept.setdefault((jar, domain.lstrip(b".")), {})
            if line:
                kept[name] = line
            else:
                kept.pop(name, None)

    def for_host(self, host: str, jar: str) -> list[bytes]:
        """The cookies of a host and of the domains above it."""
        found: list[bytes] = []
        domain = host.strip("[]").encode() if self._kept else b""
        while domain:
            found += self._kept.get((jar.encode(), domain), {}).values()
            domain = domain.partition(b".")[2]
        return found
