"""Cookies as lines of a Netscape cookie file, the form in which libcurl takes and gives them.

A line is domain, subdomains, path, secure, expiry, name and value, with tabs between.
"""

from collections import Counter, OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from silkline.options.cookie_file import HTTP_ONLY
from silkline.rules.scope import domain_of
from silkline.rules.urls import host_of, origin_of, path_of

MAX_LINE = 8190  # libcurl sends no more bytes of cookies than this
MAX_FOR_DOMAIN = 150  # nor more cookies than this
MAX_IN_JAR = 3000
MAX_IN_ALL = 50_000
_STORAGE = "\tweb storage"


def host_for(url: str, headers: Mapping[str, str]) -> str:
    """Whose cookies a request has. libcurl goes by a Host header, if there is one."""
    for name, value in headers.items():
        if name.lower() == "host" and value.strip():
            return host_of(f"https://{value.strip().lower()}/")
    return host_of(url)


def lines(cookies: Iterable[Mapping[str, Any]], host: str) -> list[bytes]:
    """For cookies that a spider gives, each with `name` and `value`."""
    found = []
    for cookie in cookies:
        domain = cookie.get("domain")
        scope = [f".{domain.lstrip('.')}", "TRUE"] if domain else [host.strip("[]"), "FALSE"]
        terms = [cookie.get("path") or "/", "TRUE" if cookie.get("secure") else "FALSE", "0"]
        found.append("\t".join([*scope, *terms, cookie["name"], cookie["value"]]).encode())
    return found


def changes(
    before: Sequence[bytes], after: Sequence[bytes], jar: str, passing: Sequence[bytes] = ()
) -> dict[bytes, bytes]:
    """By the names that a store keeps them under. An empty line is a deleted cookie.

    Those in `passing` were for one request alone, and leave the jar as it was.
    """
    old, new = set(before), set(after)
    gone = {_name(line, jar): b"" for line in old - new}
    added = (line for line in after if line not in old and len(line) <= MAX_LINE)
    found = gone | {_name(line, jar): line for line in added}
    for line in new.intersection(passing):
        found.pop(_name(line, jar), None)
    return found


def news(before: Sequence[bytes], after: Sequence[bytes]) -> tuple[bool, bool]:
    """Whether a cookie has come, and whether any has changed in more than when it ends."""
    has_come = {_name(line, "") for line in after} - {_name(line, "") for line in before}
    return bool(has_come), without_terms(before) != without_terms(after)


def without_terms(lines: Iterable[bytes]) -> str:
    """The names and values, in an order of their own."""
    return "; ".join(sorted(line.split(b"\t", 5)[-1].decode("latin-1") for line in lines))


def without_those_set(header: str, lines: Iterable[bytes], url: str) -> str:
    """A Cookie header, less the cookies that the site has since set for a URL."""
    names, host = set(), host_of(url).strip("[]")
    for line in lines:
        domain, wide, path, secure, _, name, *_ = line.decode("latin-1").split("\t")
        is_there = wide == "TRUE" or domain.removeprefix(HTTP_ONLY) == host
        is_under = (path_of(url).partition("?")[0] + "/").startswith(path.rstrip("/") + "/")
        if is_there and is_under and (secure != "TRUE" or url.startswith("https")):
            names.add(name)
    return ";".join(
        p for p in header.split(";") if p.partition("=")[0].strip() not in names
    ).strip()


def of_site(lines: Iterable[bytes], url: str) -> list[bytes]:
    """A rendered page has the cookies of its own domain. Those of third parties are left out."""
    site = _site(url)
    return [line for line in lines if (b"." + _name(line, "").partition(b"\t")[0]).endswith(site)]


def _site(url: str) -> bytes:
    return b"." + domain_of(host_of(url)).strip("[]").encode()


def storage_change(url: str, jar: str, storage: bytes) -> dict[bytes, bytes]:
    """A login's web storage is shared as if it were a cookie, in a jar that no request uses."""
    return {_storage_name(url, jar): storage}


def _storage_name(url: str, jar: str) -> bytes:
    return f"{origin_of(url)}\t\t\t{jar}{_STORAGE}".encode()


def _name(line: bytes, jar: str) -> bytes:
    domain, _, path, _, _, name, *_ = line.removeprefix(HTTP_ONLY.encode()).split(b"\t")
    return b"\t".join((domain.lower(), path, name, jar.encode()))


class Jars:
    """A worker's copy of the crawl's cookies. libcurl reads, matches and expires them.

    Past a cap, the cookie that goes is the oldest of its domain, or of the domain that was longest
    unused. It is deleted from the store with the next page.
    """

    def __init__(self) -> None:
        # By jar, domain and name, each with the next to go first.
        self._kept: OrderedDict[bytes, OrderedDict[bytes, dict[bytes, bytes]]] = OrderedDict()
        self._counts: Counter[bytes] = Counter()  # by jar
        self._count = 0
        self._evicted: dict[bytes, bytes] = {}

    def update(self, cookies: Mapping[bytes, bytes], whole: bool = False) -> None:
        """`cookies` come oldest first. With `whole`, there are no others."""
        if whole:
            self._kept, self._counts, self._count, self._evicted = OrderedDict(), Counter(), 0, {}
        for name, line in cookies.items():
            domain, _, _, jar = name.split(b"\t", 3)
            domain = domain.lstrip(b".")
            self._evicted.pop(name, None)
            self._remove(jar, domain, name)
            if line:
                self._add(jar, domain, name, line)

    def take_evicted(self) -> dict[bytes, bytes]:
        """The deletions that the store has yet to hear of, as `changes` gives them."""
        evicted, self._evicted = self._evicted, {}
        return evicted

    def _add(self, jar: bytes, domain: bytes, name: bytes, line: bytes) -> None:
        domains = self._kept.setdefault(jar, OrderedDict())
        domains.setdefault(domain, {})[name] = line
        self._counts[jar] += 1
        self._count += 1
        if len(domains[domain]) > MAX_FOR_DOMAIN:
            self._evict(jar, domain)
        elif self._counts[jar] > MAX_IN_JAR:
            self._evict(jar, next(iter(domains)))
        elif self._count > MAX_IN_ALL:
            idlest = next(iter(self._kept))
            self._evict(idlest, next(iter(self._kept[idlest])))

    def _evict(self, jar: bytes, domain: bytes) -> None:
        name = next(iter(self._kept[jar][domain]))
        self._remove(jar, domain, name)
        self._evicted[name] = b""

    def _remove(self, jar: bytes, domain: bytes, name: bytes) -> None:
        if (domains := self._kept.get(jar)) and domains.get(domain, {}).pop(name, None):
            self._counts[jar] -= 1
            self._count -= 1
            if not domains[domain]:
                del domains[domain]
            if not domains:
                del self._kept[jar], self._counts[jar]

    def for_site(self, url: str, jar: str, changed: Mapping[bytes, bytes]) -> list[bytes]:
        """As `of_site`, with some changes that the store has yet to hear of."""
        site = _site(url)
        found: dict[bytes, bytes] = {}
        for domain, named in self._kept.get(jar.encode(), {}).items():
            if (b"." + domain).endswith(site):
                found |= named
        return of_site(filter(None, (found | dict(changed)).values()), url)

    def storage(self, url: str, jar: str) -> bytes:
        origins: Mapping[bytes, dict[bytes, bytes]] = self._kept.get(
            f"{jar}{_STORAGE}".encode(), {}
        )
        return origins.get(origin_of(url).encode(), {}).get(_storage_name(url, jar), b"")

    def for_request(self, url: str, headers: Mapping[str, str], jar: str) -> list[bytes]:
        """The cookies of its host and of the domains above that."""
        found: list[bytes] = []
        if self._kept and (domains := self._kept.get(jar.encode())):
            self._kept.move_to_end(jar.encode())
            domain = host_for(url, headers).strip("[]").encode()
            while domain:
                if domain in domains:
                    domains.move_to_end(domain)
                    found += domains[domain].values()
                domain = domain.partition(b".")[2]
        return found
