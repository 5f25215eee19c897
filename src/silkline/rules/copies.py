"""A page's copy from an earlier run: which replies may be one, and which requests it may answer."""

import re
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from hashlib import blake2b

from msgspec import Struct

from silkline.rules.headers import Headers

MOST_MISSED = 3  # runs in a row in which a copy stands in for its page
_OF_ONE_EXCHANGE = {"set-cookie", "retry-after", "connection", "keep-alive", "transfer-encoding"}
_NO_STORE = re.compile(r"(?i)(?:^|,)\s*no-store\s*(?:,|$)")
_ENCODED_TAG = re.compile(r'-(?:gzip|br)"$')


class Copy(Struct, array_like=True):
    """All that is kept of a reply but its body. The order of the fields is part of the format."""

    status: int
    headers: list[tuple[str, str]]
    size: int
    digest: bytes
    asked_with: dict[str, bytes]  # from `digests`
    confirmed_at: float  # when the site last gave it, or said that it had not changed
    unchanged_since: float
    lastmod: str = ""  # as a sitemap had it then
    doubts_lastmod: bool = False  # the page has changed while that did not
    only_stands_in: bool = False  # its page is asked for in full in every run
    is_rendered: bool = False
    missed_in: list[str] = []  # the runs since it was confirmed in which its page failed


def is_worth_keeping(status: int, headers: Headers) -> bool:
    """For a page or a redirect. A 202 only says that there may be a page later."""
    is_forbidden = _NO_STORE.search(",".join(headers.get_all("cache-control")))
    return status not in (202, 206) and not is_forbidden and "*" not in _varies_by(headers)


def is_own_affair(headers: Mapping[str, str]) -> bool:
    """Whether a request asks for a part, or on a condition, by headers of its own."""
    return any(name.lower().startswith(("if-", "range")) for name in headers)


def lasting(headers: Headers) -> list[tuple[str, str]]:
    return [pair for pair in headers.pairs if pair[0] not in _OF_ONE_EXCHANGE]


def digest(status: int, headers: Headers, body: bytes) -> bytes:
    found = blake2b(f"{status} {headers.get('location')}".encode(), digest_size=8)
    found.update(body)
    return found.digest()


def digests(headers: Mapping[str, str]) -> dict[str, bytes]:
    """Enough to tell that a request's header has changed, and too little to tell a password."""
    return {
        name.lower(): blake2b(value.encode(errors="replace"), digest_size=4).digest()
        for name, value in headers.items()
    }


def may_be_confirmed(copy: Copy, asking: dict[str, bytes]) -> bool:
    """Whether a 304 to a request with these `digests` would be about this copy."""
    return not copy.only_stands_in and not _mismatches(copy, asking)


def may_answer(copy: Copy, asking: dict[str, bytes]) -> bool:
    """With the site unasked, it cannot be left to name the headers that matter, as many do not."""
    is_asked_alike = _differences(copy, asking) <= {"cookie", "referer"}
    return is_asked_alike and may_be_confirmed(copy, asking) and not copy.missed_in


def may_stand_in(copy: Copy, asking: dict[str, bytes], run: str) -> bool:
    """Each run has new session cookies, and a page that failed has no better copy."""
    return _mismatches(copy, asking) <= {"cookie"} and len({*copy.missed_in, run}) <= MOST_MISSED


def _differences(copy: Copy, asking: dict[str, bytes]) -> set[str]:
    return {name for name, _ in copy.asked_with.items() ^ asking.items()}


def _mismatches(copy: Copy, asking: dict[str, bytes]) -> set[str]:
    found = _differences(copy, asking)
    return found and found & _varies_by(Headers(copy.headers))


def _varies_by(headers: Headers) -> set[str]:
    return {name.strip() for name in ",".join(headers.get_all("vary")).lower().split(",")}


def conditions(copy: Copy) -> dict[str, str]:
    """The headers that ask whether a page has changed."""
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
    try:
        moment = parsedate_to_datetime(modified).timestamp()
        return not date or moment < parsedate_to_datetime(date).timestamp()
    except (ValueError, OverflowError):
        return False


def updated(copy: Copy, not_modified: Headers) -> Headers:
    """A copy's headers with those of a 304, which can say nothing of the body that it lacks."""
    new = [pair for pair in not_modified.pairs if not pair[0].startswith("content-")]
    names = {name for name, _ in new}
    return Headers([*(pair for pair in copy.headers if pair[0] not in names), *new])
