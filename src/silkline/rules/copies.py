"""A page's copy from an earlier run: which replies may be one, and which requests it may answer."""

import math
import re
from collections.abc import Mapping
from enum import IntEnum
from hashlib import blake2b

from msgspec import Struct

from silkline.rules import pace
from silkline.rules.headers import Headers

# How long a copy stands in for a page that fails in every run:
MOST_HEALTHY_RUNS = 3
MOST_RUNS = 10
_OF_ONE_EXCHANGE = {"set-cookie", "retry-after", "connection", "keep-alive", "transfer-encoding"}
_NO_STORE = re.compile(r"(?i)(?:^|,)\s*no-store\s*(?:,|$)")
_FORBIDDING = re.compile(r"(?i)noindex|nofollow|none")
_ENCODED_TAG = re.compile(r'-(?:gzip|br)"$')


class Use(IntEnum):
    """The most that a copy is good for. The numbers are stored."""

    UNTIL_DUE = 0
    IF_CONFIRMED = 1
    TO_STAND_IN = 2


class Copy(Struct, array_like=True):
    """All that is kept of a reply but its body. The order of the fields is part of the format."""

    status: int
    headers: list[tuple[str, str]]
    size: int
    digest: bytes
    asked_with: dict[str, bytes]  # from `digests`
    confirmed_in: str  # the run in which the site last gave it, or said that it had not changed
    confirmed_at: float
    unchanged_since: float
    lastmod: str = ""  # as a sitemap had it then
    doubts_lastmod: bool = False  # the page has changed while that did not
    use: Use = Use.UNTIL_DUE
    is_rendered: bool = False
    came_by_a_bounce: bool = False  # its URL redirected, as for a cookie, and was then led back to
    missed_in: list[str] = []  # the runs since it was confirmed in which its page failed
    is_a_file: bool = False  # its body is under --files, and only its place is kept with it


def is_worth_keeping(status: int, headers: Headers) -> bool:
    """For a page or a redirect. A 202 only says that there may be a page later."""
    is_forbidden = _NO_STORE.search(",".join(headers.get_all("cache-control")))
    return status not in (202, 206) and not is_forbidden and "*" not in _varies_by(headers)


def has_own_conditions(headers: Mapping[str, str]) -> bool:
    """Whether a request asks for a part, or on a condition, by headers of its own."""
    return any(name.lower().startswith(("if-", "range")) for name in headers)


def forbids_by_header(headers: Headers) -> bool:
    """A 304 cannot say that a header has gone, so the page would stay out of the crawl."""
    return bool(_FORBIDDING.search(",".join(headers.get_all("x-robots-tag"))))


def lasting(headers: Headers) -> list[tuple[str, str]]:
    return [pair for pair in headers.pairs if pair[0] not in _OF_ONE_EXCHANGE]


def digest(status: int, headers: Headers, body: bytes) -> bytes:
    found = blake2b(f"{status} {headers.get('location')}".encode(), digest_size=8)
    found.update(body)
    return found.digest()


def digests(headers: Mapping[str, str]) -> dict[str, bytes]:
    """Enough to tell that a request's header has changed, without keeping a password in it."""
    return {
        name.lower(): blake2b(value.encode(errors="replace"), digest_size=4).digest()
        for name, value in headers.items()
    }


def may_answer(copy: Copy, asking: dict[str, bytes], verdicts: dict[str, bool]) -> bool:
    """For a request with these `digests`. `verdicts` say which of the last runs were healthy.

    With the site unasked, it cannot be left to name the headers that matter, as many do not. And a
    copy from an unhealthy run may be the very reason for that.
    """
    is_sound = verdicts.get(copy.confirmed_in, True) and not copy.missed_in
    is_asked_alike = _differences(copy, asking) <= {"cookie", "referer"}
    return (
        copy.use is Use.UNTIL_DUE and is_sound and is_asked_alike and not _mismatches(copy, asking)
    )


def may_stand_in(copy: Copy, asking: dict[str, bytes], run: str, verdicts: dict[str, bool]) -> bool:
    """Each run has new session cookies, and a page that failed has no better copy."""
    is_another_user = "authorization" in _differences(copy, asking)
    is_fit = _mismatches(copy, asking) <= {"cookie"} and not is_another_user
    return is_fit and not has_expired(copy, run, verdicts)


def has_expired(copy: Copy, run: str, verdicts: dict[str, bool]) -> bool:
    """Unhealthy runs publish nothing and are soon repeated, so it takes more of those."""
    earlier = [verdicts.get(each, False) for each in copy.missed_in if each != run]
    return sum(earlier) >= MOST_HEALTHY_RUNS or len(earlier) >= MOST_RUNS


def _differences(copy: Copy, asking: dict[str, bytes]) -> set[str]:
    return {name for name, _ in copy.asked_with.items() ^ asking.items()}


def _mismatches(copy: Copy, asking: dict[str, bytes]) -> set[str]:
    found = _differences(copy, asking)
    return found and found & _varies_by(Headers(copy.headers))


def _varies_by(headers: Headers) -> set[str]:
    return {name.strip() for name in ",".join(headers.get_all("vary")).lower().split(",")}


def conditions(copy: Copy, asking: dict[str, bytes]) -> dict[str, str]:
    """The headers that ask whether a page has changed, if the answer would be about this copy."""
    if _mismatches(copy, asking):
        return {}
    headers, found = Headers(copy.headers), {}
    if (tag := headers.get("etag", "")).isascii() and tag.isprintable() and tag:
        # Apache marks the tag of a compressed body, and then knows only the unmarked one.
        plain = _ENCODED_TAG.sub('"', tag)
        found["If-None-Match"] = tag if plain == tag else f"{tag}, {plain}"
    # Otherwise a second change within that second would never show.
    modified = headers.get("last-modified", "")
    if modified.isascii() and modified.isprintable() and _is_before(modified, headers.get("date")):
        found["If-Modified-Since"] = modified
    return found


def _is_before(modified: str, date: str | None) -> bool:
    moment, sent = pace.http_date(modified), pace.http_date(date) if date else math.inf
    return moment is not None and sent is not None and moment < sent


def updated(copy: Copy, not_modified: Headers) -> Headers:
    """A copy's headers with those of a 304, which can say nothing of the body that it lacks."""
    new = [pair for pair in not_modified.pairs if not pair[0].startswith("content-")]
    names = {name for name, _ in new}
    return Headers([*(pair for pair in copy.headers if pair[0] not in names), *new])
