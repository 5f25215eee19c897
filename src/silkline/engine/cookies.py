"""A worker's copy of the crawl's cookies. libcurl reads, matches and expires them.

A cookie is a line of a Netscape cookie file: domain, subdomains, path, secure, expiry, name and
value, with tabs between.
"""

from collections.abc import Sequence

from silkline.store.protocol import Cookies


class Jar:
    def __init__(self) -> None:
        self._by_domain: dict[bytes, Cookies] = {}

    def update(self, cookies: Cookies) -> None:
        for name, line in cookies.items():
            kept = self._by_domain.setdefault(name.partition(b"\t")[0].lstrip(b"."), {})
            if line:
                kept[name] = line
            else:
                kept.pop(name, None)

    def for_host(self, host: str) -> list[bytes]:
        """The cookies of a host and of the domains above it."""
        lines: list[bytes] = []
        domain = host.strip("[]").encode() if self._by_domain else b""
        while domain:
            lines += self._by_domain.get(domain, {}).values()
            domain = domain.partition(b".")[2]
        return lines


def changes(before: Sequence[bytes], after: Sequence[bytes]) -> Cookies:
    old, new = ({_name(line): line for line in lines} for lines in (before, after))
    gone = dict.fromkeys(old.keys() - new.keys(), b"")
    return gone | {name: line for name, line in new.items() if old.get(name) != line}


def _name(line: bytes) -> bytes:
    domain, _, path, _, _, name, *_ = line.removeprefix(b"#HttpOnly_").split(b"\t")
    return b"\t".join((domain.lower(), path, name))
