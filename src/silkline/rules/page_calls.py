"""The requests that a rendered page makes itself: how each is sent, waited for and reused."""

import math
import re
from collections.abc import Mapping
from enum import Enum
from typing import Any

import msgspec
from msgspec import Struct

from silkline.rules import media, urls
from silkline.rules.headers import Headers, media_type, overlaid

AT_ONCE = 3  # from one page to one host, so that the usual two pages have a browser's six
SIZES = 4  # times --max-size, for all that one page gets, and again for all that it sends
REUSED_FOR = 600  # seconds, for a script or a style
POLLS = 2  # times that a page is waited for when it asks the same thing
_LONG_POLL = re.compile(
    r"(?i)/(socket\.io|sockjs(-node)?|signalr|cometd?|message-bus)(/|$)|/(long-?)?(poll|subscribe|stream)/?$"
)
_SECONDS_FOR_POLLING, _SECONDS_FOR_A_LONG_POLL = 3.0, 5.0
_OF_ONE_REQUEST = re.compile(r"(?i)accept|content-.*|if-.*|origin|range|referer")
_OF_THE_BROWSER = re.compile(r"(?i)user-agent|sec-ch-.*|accept-encoding|content-length|host")
_STALE = re.compile(r"no-cache|max-age=0\b")
_REDIRECTS = 301, 302, 307, 308
_CACHE_BUSTER = re.compile(r"=(?:\d{10,}|0\.\d{5,})(?=&|$)")


class Kind(Enum):
    """What a call is for. Its value is what messages call it."""

    SCRIPT = "script"
    DATA = "data call"
    STYLE = "style sheet"
    MEDIA = "picture"  # or font, or frame
    STREAM = "connection"
    UNWANTED = "request"  # by the user's word
    ROBOTS = "robots.txt"  # of another origin, on the page's behalf


class Setback(Struct):
    """How a call failed. `why` goes on from its URL."""

    why: str
    retries: int | None = None  # of the page, if fewer than usual are worth it
    status: int | None = None
    wait: float | None = None  # until its host will take another request
    blameless: bool = False  # it was not sent, as its host is paused
    is_past_a_limit: bool = False
    is_private: bool = False
    is_cut_off: bool = False  # the page was taken without it

    @property
    def may_pass(self) -> bool:
        return self.retries is None


class PageCall(Struct):
    """One request of a page, and what came of it."""

    url: str
    kind: Kind
    method: str = "GET"
    headers: dict[str, str] = {}
    body: bytes | None = None
    is_a_repeat: bool = False  # the page is polling, so it does not depend on this one
    setback: Setback | None = None
    status: int | None = None
    reply_headers: Headers | None = None  # these two are kept for data calls
    reply_body: bytes = b""

    @property
    def subject(self) -> tuple[str, str, int]:
        """The same for calls that ask the same thing."""
        return self.method, _CACHE_BUSTER.sub("=", self.url), hash(self.body)

    @property
    def has_data(self) -> bool:
        is_data = self.kind is Kind.DATA and self.method != "OPTIONS"
        return is_data and not self.setback and 200 <= (self.status or 0) < 300

    @property
    def shown_url(self) -> str:
        return self.url.partition("?")[0][:300]  # the query may hold a token

    def __str__(self) -> str:
        why = f" {self.setback.why}" if self.setback else ""
        return f"its {self.kind.value} {self.shown_url}{why}"


class _GraphAnswer(Struct, forbid_unknown_fields=True):
    """A reply of GraphQL that has errors, which come with status 200."""

    errors: list[Any]
    data: dict[str, Any] | None = None
    extensions: Any = None


def setback_of(kind: str, message: str, final: bool) -> Setback:
    """For a call that got no whole reply."""
    if kind == "private":
        return Setback(f"was not sent: {message}", retries=0, is_private=True)
    return Setback(f"failed: {message}", 0 if final else None, is_past_a_limit=final)


def is_only_errors(body: bytes) -> bool:
    """GraphQL fails with 200."""
    if len(body) > 1 << 16 or b'"errors"' not in body:
        return False
    try:
        answer = msgspec.json.decode(body, type=_GraphAnswer)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return False
    return bool(answer.errors) and not any((answer.data or {}).values())


def is_ahead_of_need(headers: Mapping[str, str]) -> bool:
    """A prefetch or a service worker is for pages that the crawl asks for itself, if at all."""
    named = ((name.lower(), value) for name, value in headers.items())
    return any(
        name.endswith(("-prefetch", "service-worker"))
        or (name.endswith("purpose") and "prefetch" in value)
        for name, value in named
    )


def shared_headers(of_the_page: Mapping[str, str]) -> dict[str, str]:
    """Those of a request's own that go with its page's calls to the same origin."""
    return {k: v for k, v in of_the_page.items() if not _OF_ONE_REQUEST.fullmatch(k)}


def headers(ours: Mapping[str, str], browsers: Mapping[str, str]) -> dict[str, str]:
    """What a call is sent with. It says who we are, and otherwise what the page wants."""
    theirs = {k: v for k, v in browsers.items() if not _OF_THE_BROWSER.fullmatch(k)}
    given = Headers(ours.items())
    if "accept-language" in given:
        theirs = overlaid(theirs, {"Accept-Language": given["accept-language"]})
    if "cookie" in given and "Cookie" in theirs:
        theirs["Cookie"] += f"; {given['cookie']}"
    return overlaid(ours, theirs)


def patience(call: PageCall, since_first: float) -> float:
    """How many seconds a page is waited for over a call. One that polls would never settle.

    `since_first` is how long ago the page first asked the same.
    """
    if call.kind is not Kind.DATA:
        return math.inf
    if call.is_a_repeat:
        return max(0.0, _SECONDS_FOR_POLLING - since_first)
    is_long_poll = _LONG_POLL.search(urls.path_of(call.url).partition("?")[0])
    return _SECONDS_FOR_A_LONG_POLL if is_long_poll else math.inf


def is_reusable(status: int, headers: Headers) -> bool:
    """Whether a script or a style may serve the next pages too."""
    said = ",".join(headers.get_all("cache-control")).lower().replace(" ", "")
    varies = ",".join(headers.get_all("vary")).lower()
    is_personal = "set-cookie" in headers or any(w in varies for w in ("*", "cookie", "referer"))
    # Many servers send files as already stale, but those have a validator.
    is_made_anew = _STALE.search(said) and headers.has_none_of(("etag", "last-modified"))
    is_file = media_type(headers) not in media.HTML if status == 200 else status in _REDIRECTS
    return is_file and not ("no-store" in said or "private" in said or is_personal or is_made_anew)
