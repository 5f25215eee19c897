"""robots.txt, by RFC 9309, read as tolerantly as Scrapy's Protego reads it.

Only the rules for one crawler are kept, so time and memory are linear in the size of the file.
"""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Self
from urllib.parse import quote, unquote

from silkline.rules import robots_patterns

MAX_SIZE = 512 * 1024
MAX_HOPS = 5
REFRESH = 24 * 3600.0
_FIELDS = {
    **dict.fromkeys(("user-agent", "useragent", "user agent"), "agent"),
    **dict.fromkeys(("disallow", "dissallow", "dissalow", "disalow", "diasllow"), "disallow"),
    "disallaw": "disallow",
    "allow": "allow",
    **dict.fromkeys(("crawl-delay", "crawl delay"), "delay"),
    **dict.fromkeys(("sitemap", "sitemaps", "site-map"), "sitemap"),
}
_PATH = re.compile(r"(?:[^:/?#]+:)?(?://[^/?#]*)?([^#]*)")
_PLAIN_URL = re.compile(r"https?://[^/?#]*(/[\w.~/=-]*)", re.ASCII)
_PLAIN_PATTERN = re.compile(r"[\w.~/=*-]+", re.ASCII)
# Decoded, these would mean something else. A `%` that begins no escape stays as it is too.
_KEPT_IN_PATH = re.compile(r"(?i)(%2[f5]|%(?![0-9a-f]{2}))")
_KEPT_IN_PATTERN = re.compile(r"(?i)(%2[f5a]|%(?![0-9a-f]{2}))")
_STARS = re.compile(r"\*\*+")
_FEW_RULES = 256
_STRING, _OBJECT = 64, 600  # bytes, besides the text


class Robots:
    """The rules of one origin for one crawler."""

    def __init__(self, body: bytes, user_agent: str) -> None:
        if len(body) >= MAX_SIZE:  # half a rule could allow or forbid far more than was meant
            body = body[:MAX_SIZE].replace(b"\r", b"\n").rpartition(b"\n")[0]
        lines = list(_lines(body.decode("utf-8-sig", "replace")))
        self.sitemaps = [value for field, value in lines if field == "sitemap" and value]
        self.crawl_delay = 0.0
        ranks: dict[str, int] = {}
        for field, value in _meant_for(product_token(user_agent).lower(), lines):
            if field == "delay":
                with suppress(ValueError):
                    if 0 <= float(value) < math.inf:
                        self.crawl_delay = float(value)
            elif field in ("allow", "disallow"):
                for pattern in _patterns(value, field == "allow"):
                    rank = robots_patterns.rank(len(pattern), field == "allow")
                    short = _STARS.sub("*", pattern) if "**" in pattern else pattern
                    ranks[short] = max(rank, ranks.get(short, 0))
        self._keep(sorted(f"{pattern} {rank}" for pattern, rank in ranks.items()))

    def _keep(self, rules: list[str]) -> None:
        self._rules = rules
        # Most paths have no sign of a `Disallow` in them, which is quick to see if rules are few.
        self._signs = [""]
        if len(rules) <= _FEW_RULES:
            self._signs = robots_patterns.signs(rules)

    def allows(self, url: str) -> bool:
        if not self._rules:
            return True
        path = plain[1] if (plain := _PLAIN_URL.fullmatch(url)) else _path(url)
        if not any(map(path.__contains__, self._signs)):
            return True
        if path.startswith("/robots.txt") and _path(url.partition("?")[0]) == "/robots.txt":
            return True
        return robots_patterns.allows(self._rules, path)

    @property
    def size(self) -> int:
        """About how many bytes of memory it takes."""
        lists = self._rules, self._signs, self.sitemaps
        return _OBJECT + sum(len("".join(each)) + _STRING * len(each) for each in lists)

    def pack(self) -> bytes:
        """All but the sitemaps, in a form that `unpack` reads far sooner than a robots.txt."""
        return "\n".join([repr(self.crawl_delay), *self._rules]).encode()

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        robots, lines = cls(b"", "*"), packed.decode().split("\n")
        robots.crawl_delay = float(lines.pop(0))
        robots._keep(lines)
        return robots


def is_unavailable(status: int) -> bool:
    """Whether a reply says nothing of the rules, so that no page may be asked for."""
    return status in (407, 408, 429) or status >= 500


def product_token(user_agent: str) -> str:
    """The name that robots.txt knows a crawler by: `mybot` in `Mozilla/5.0 (compatible; mybot)`."""
    found = re.search(r"compatible; *([\w-]+)", user_agent) or re.search(r"([\w-]+)", user_agent)
    return found[1] if found else "*"


def _lines(text: str) -> Iterator[tuple[str, str]]:
    """The field and value of each line that has them, even if it lacks its colon."""
    for line in text.splitlines():
        line = line.partition("#")[0]  # noqa: PLW2901
        name, colon, value = line.partition(":")
        field = _FIELDS.get(name.strip().lower())
        if colon and (field or not value[:1].strip()):
            yield field or "other", value.strip()
            continue
        words = line.split()
        for count in 1, 2:
            if field := _FIELDS.get(" ".join(words[:count]).lower()):
                yield field, " ".join(words[count:])
                break
        else:
            if colon:
                yield "other", ""


def _meant_for(token: str, lines: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """The lines of every group that names the token, or else of those for `*`.

    Only a rule ends a group's names. A Crawl-delay is for the names just above it.
    """
    is_named = any(token in _names(value) for field, value in lines if field == "agent")
    chosen, previous = token if is_named else "*", "agent"
    in_group = is_just_above = has_rules = False
    for field, value in lines:
        is_rule = field in ("allow", "disallow")
        if field == "agent":
            is_ours = chosen in _names(value)
            is_just_above = is_ours or (is_just_above and previous != "delay" and not has_rules)
            in_group, has_rules = is_ours or (in_group and not has_rules), False
        elif value and (in_group if is_rule else is_just_above):
            yield field, value
        previous, has_rules = field, has_rules or is_rule


def _names(agent: str) -> list[str]:
    """A name is the product token alone, so `MyBot/2.1` is `mybot`."""
    if re.match(r"\*(\s|$)", agent):
        return ["*"]
    return re.findall(r"^\*?([\w-]+)", agent.lower())


def _patterns(value: str, allows: bool) -> list[str]:
    pattern = value.removesuffix("$")
    if not _PLAIN_PATTERN.fullmatch(pattern):
        start = "/" if pattern.startswith(("http://", "https://")) else ""
        pattern = start + _respelt(pattern, _KEPT_IN_PATTERN, "/=*")
    if value.endswith("$"):  # it may be meant as itself
        return [pattern + "$", pattern + "%24"]
    if allows and pattern.endswith("/index.html"):
        return [pattern, pattern.removesuffix("index.html") + "$"]
    return [pattern]


def _path(url: str) -> str:
    found = _PATH.match(url)
    path = _respelt(found[1] if found else "", _KEPT_IN_PATH, "/=")
    return path if path.startswith("/") else f"/{path}"


def _respelt(text: str, kept: re.Pattern[str], safe: str) -> str:
    """One spelling for paths and patterns, whichever characters they escape."""
    if "%" not in text:
        return quote(text, safe)
    pieces = enumerate(kept.split(text))
    return "".join(each.upper() if n % 2 else quote(unquote(each), safe) for n, each in pieces)
