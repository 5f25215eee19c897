"""Which links a site crawl follows."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from silkline.errors import UsageError
from silkline.options import values
from silkline.rules.recent import cached
from silkline.rules.urls import host_of, origin_of, path_of

SCOPES = ("host", "domain", "prefix", "any")
_VERSION = re.compile(r"v?\d+(\.(\d+|x))+")


class Scope:
    """The part of the web round some seeds. `www.` and the scheme make no difference."""

    def __init__(self, kind: str, include: Iterable[str] = (), exclude: Iterable[str] = ()) -> None:
        if kind not in SCOPES:
            raise UsageError(f"--scope is one of {', '.join(SCOPES)}, not {kind!r}")
        self._kind = kind
        self._include = _patterns("--include", include)
        self._exclude = _patterns("--exclude", exclude)
        self._prefixes: dict[str, dict[str, set[str]]] = {}  # with the seeds' paths that gave each

    def add(self, seed: str) -> None:
        paths = self._prefixes.setdefault(self._site(seed), {}).setdefault(
            self._prefix(seed), set()
        )
        if self._kind == "prefix":
            paths.add(_path(seed))

    def allows(self, url: str, home: str) -> bool:
        """Whether `url` is near an added seed or near `home`, and passes the patterns."""
        if url == home:
            return True
        if self._exclude and any(each.search(url) for each in self._exclude):
            return False
        if self._include and not any(each.search(url) for each in self._include):
            return False
        if self._kind != "prefix" and url.startswith(_root(home)):  # as most links do
            return True
        site = self._site(url)
        if self._kind != "prefix":
            return site in self._prefixes or site == self._site(home)
        path = path_of(url).partition("#")[0] + "/"
        for prefix, seeds in self._prefixes.get(site, {}).items():
            if path.startswith(prefix) and not _proved_a_folder(seeds, home):
                return True
        return site == self._site(home) and path.startswith(self._prefix(home))

    def _site(self, url: str) -> str:
        return _site(origin_of(url), self._kind)

    def _prefix(self, seed: str) -> str:
        if self._kind != "prefix":
            return "/"
        folder, _, last = _path(seed).rpartition("/")
        # `/docs/index.html` stands for its folder, and `/docs` and `/docs/3.2` are folders.
        return (
            f"{folder}/"
            if not last or ("." in last and not _VERSION.fullmatch(last))
            else f"{folder}/{last}/"
        )


def _proved_a_folder(seeds: set[str], home: str) -> bool:
    """Whether a prefix came only from a seed like `/docs/node.js`, which then led into itself."""
    last = next(iter(seeds)) if len(seeds) == 1 else ""
    return "." in last.rpartition("/")[2] and _path(home).startswith(f"{last}/")


def _path(url: str) -> str:
    return path_of(url).partition("#")[0].partition("?")[0]


@cached(1 << 20)
def _root(url: str) -> str:
    return origin_of(url) + "/"


@cached(1 << 20)
def _site(origin: str, kind: str) -> str:
    if kind == "any":
        return ""
    if kind != "domain":
        return origin.partition("://")[2].removeprefix("www.")
    return domain_of(host_of(origin + "/"))


def pace_name(url: str, by_domain: bool) -> str:
    """The name that a URL's pace, slots and pauses are kept under."""
    return domain_of(host_of(url)) if by_domain else host_of(url)


def site_of(url: str) -> str:
    """The host and port, without `www.`."""
    return _site(origin_of(url), "host")


@cached(1 << 20)
def domain_of(host: str) -> str:
    """The registrable domain, by the Public Suffix List. An IP address is its own."""
    if re.fullmatch(r"[\d.]+|\[.*\]", host):
        return host
    return _suffixes().privatesuffix(host) or host


@cache
def _suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


def _patterns(flag: str, texts: Iterable[str]) -> list[re.Pattern[str]]:
    try:
        return [re.compile(text) for text in values.patterns(texts)]
    except ValueError as error:
        raise UsageError(f"{flag} {error}") from None
