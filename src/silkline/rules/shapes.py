"""Learns which shapes of URL give nothing new, such as a wiki's `index.php?action&title`.

A page is *barren* if it says noindex or repeats another, and *new* otherwise. Each new page widens
the budget of its own shape, and of the shapes of the barren pages that led to it, so a noindex list
of real products is followed to its end. The links of a shape that is over its budget go to the back
of the queue in a shuffled order. A sample of them is asked for when all else is done, and the rest
are cut only if that gives nothing either.
"""

import re
from math import isqrt
from typing import NamedTuple
from zlib import crc32

from msgspec import Struct

from silkline.rules import urls

_GENEROUS = 5  # times the budget
_NAMED_FOLDERS = 4
_MOST_VIA = 4
_SHUFFLED = 2**20
_FEW_WORDS = 3
_DIGIT = re.compile(r"\d")
_NAMESPACE = re.compile(r"[^\W\d]{1,30}(?::|%3[Aa])(?!/|%2[Ff])")  # as in `Help:Contents`


class Budget(Struct, frozen=True, array_like=True):
    """A link is followed if `member` is among the first `limit` to be counted under `name`."""

    name: str
    member: str
    limit: int
    why: str  # that it is not followed


class Lead(Struct, frozen=True, omit_defaults=True):
    """How a site crawl came by a link. It is stored with the request."""

    via: tuple[bytes, ...] = ()  # the shapes of the barren pages in a row that led to it
    all_noindex: bool = False  # every page since the seed said so, as on a staging site
    budget: Budget | None = None
    is_put_back: bool = False


class Gist(NamedTuple):
    """What tells whether a page is new. It is a repeat if an earlier one had any of its `keys`."""

    keys: tuple[bytes, ...] = ()
    says_noindex: bool = False
    is_unwanted: bool = False  # for saying so


class Score(NamedTuple):
    """What the run has learnt of one shape."""

    new: int
    barren: int
    put_back: int

    def room(self, most: int, lead: Lead) -> int:
        """How many more barren pages it may give. The more that a cut would cost, the more.

        Links on new pages cannot multiply by themselves, and get more benefit of the doubt.
        """
        allowed = most * (1 + self.new) * (1 if lead.via else _GENEROUS)
        return allowed + isqrt(self.put_back) * lead.is_put_back - self.barren


def score_keys(shape: bytes) -> tuple[bytes, bytes, bytes]:
    """Where the fields of a `Score` are kept."""
    return b"new " + shape, b"barren " + shape, b"put back " + shape


def pattern_of(url: str) -> str:
    """A URL's shape, as in `https://example.com/wiki/Help:*?action`."""
    path, _, query = urls.path_of(url).partition("#")[0].partition("?")
    *folders, last = path.rstrip("/").split("/")
    parts = [
        each if at <= _NAMED_FOLDERS and not _DIGIT.search(each) else "*"
        for at, each in enumerate(folders)
    ]
    is_a_script = urls.SCRIPT_ENDING.search(last)
    is_named = query and (is_a_script or len(folders) < 2) and not _DIGIT.search(last)
    parts.append(last if is_named or not last else _namespace(last) + "*")
    shape = urls.origin_of(url) + "/".join(parts)
    return f"{shape}?{'&'.join(sorted(_parameters(query)))}" if query else shape


def is_plain_path(url: str) -> bool:
    """Whether it could be a file's, with no query and no namespace."""
    return not re.search(r"[?:]|%3[Aa]", urls.path_of(url))


def _namespace(text: str) -> str:
    found = _NAMESPACE.match(text)
    return found[0] if found else ""


def _parameters(query: str) -> set[str]:
    pairs = (pair.partition("=") for pair in query.split("&") if pair)
    return {
        (name if mark and not _DIGIT.search(name) else "*")
        + (f"={space}*" if (space := _namespace(value)) else "")
        for name, mark, value in pairs
    }


def shape_of(url: str) -> bytes:
    return urls.fingerprint(pattern_of(url), "KIND")


def shares_a_budget(url: str, lead: Lead, score: Score) -> bool:
    """Barren pages link to more shapes than could be learnt one by one, as options combine.

    So on such pages, all the shapes of an origin that have given nothing yet have one budget.
    """
    return bool(lead.via) and not score.new and not is_plain_path(url)


def shared_limit(most: int, lead: Lead, put_back: int) -> int:
    """How many of those links may be tried."""
    return most * _GENEROUS + isqrt(put_back) * lead.is_put_back


def onward(lead: Lead, shape: bytes, is_barren: bool, all_noindex: bool) -> Lead:
    """The lead of the links on a page that had `lead`."""
    others = (each for each in lead.via if each != shape)
    return Lead((*others, shape)[-_MOST_VIA:] if is_barren else (), all_noindex)


def priority_at_the_back(key: bytes) -> int:
    return -1 - crc32(key) % _SHUFFLED


def text_keys(title: str, text: str, in_any_order: bool) -> tuple[bytes, ...]:
    """A page with hardly any text, such as a photo's, cannot be told from others by it."""
    if len(set(text.split(maxsplit=50)[:50])) < _FEW_WORDS:
        return ()
    spellings = [text, " ".join(sorted(set(text.split())))] if in_any_order else [text]
    return tuple(urls.fingerprint(f"{title}\n{each}", "TEXT") for each in dict.fromkeys(spellings))


def canonical_key(canonical: str, title: str) -> bytes:
    """With the title, since some sites give all their pages one canonical URL."""
    return urls.fingerprint(f"{urls.canonical(canonical)}\n{title}", "CANONICAL")
