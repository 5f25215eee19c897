"""The requests that a rendered page makes itself, and which of their failures spoil the page."""

import math
import re
from collections.abc import Mapping
from enum import Enum
from http import HTTPStatus
from urllib.parse import parse_qsl, unquote

from msgspec import Struct

from silkline.rules import media, scope, urls
from silkline.rules.headers import Headers, media_type, overlaid
from silkline.rules.looks import Look

AT_ONCE = 3  # from one page to one host, so that the usual two pages have a browser's six
REUSED_FOR = 600  # seconds, for a script or a style
_POLLS = 2  # times that a page is waited for when it asks the same thing
_LONG_POLL = re.compile(r"(?i)poll|socket\.io|sockjs|signalr|comet|message-bus|subscribe|stream")
_SECONDS_FOR_A_LONG_POLL = 5.0
_OF_ONE_REQUEST = re.compile(r"(?i)accept|content-.*|if-.*|origin|range|referer")
_OF_THE_BROWSER = re.compile(r"(?i)user-agent|sec-ch-.*|accept-encoding|content-length|host")
_CACHE_BUSTER = re.compile(r"=(?:\d{10,}|0\.\d{5,})(?=&|$)")


class Kind(Enum):
    """What a call is for. Its value is what messages call it."""

    SCRIPT = "script"
    DATA = "data call"
    STYLE = "style sheet"
    MEDIA = "picture"  # or font, or frame
    STREAM = "connection"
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

    @property
    def may_pass(self) -> bool:
        return self.retries is None


class PageCall(Struct):
    """One request of a page, and what came of it. With no status or setback, it was cut off."""

    url: str
    kind: Kind
    method: str = "GET"
    headers: dict[str, str] = {}
    body: bytes | None = None
    is_awaited: bool = True  # the page was not taken as settled without it
    setback: Setback | None = None
    status: int | None = None
    reply_headers: Headers | None = None  # these two are kept for data calls
    reply_body: bytes = b""

    @property
    def subject(self) -> tuple[str, str, bytes | None]:
        """The same for calls that ask the same thing."""
        return self.method, _CACHE_BUSTER.sub("=", self.url), self.body

    @property
    def has_data(self) -> bool:
        is_data = self.kind is Kind.DATA and self.method != "OPTIONS"
        return is_data and not self.setback and 200 <= (self.status or 0) < 300

    def __str__(self) -> str:
        why = f" {self.setback.why}" if self.setback else ""
        return f"its {self.kind.value} {self.url.partition('?')[0][:300]}{why}"  # no token shows


def setback_of(kind: str, message: str, final: bool) -> Setback:
    """For a call that got no whole reply."""
    if kind == "private":
        return Setback(f"was not sent: {message}", retries=0, is_private=True)
    return Setback(f"failed: {message}", 0 if final else None, is_past_a_limit=final)


def phrase(status: int) -> str:
    try:
        return HTTPStatus(status).phrase
    except ValueError:
        return ""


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


def patience(call: PageCall, times_asked: int) -> float:
    """How many seconds a page is waited for over a call. One that polls would never settle."""
    if call.kind is not Kind.DATA:
        return math.inf
    if times_asked > _POLLS:
        return 0.0
    return _SECONDS_FOR_A_LONG_POLL if _LONG_POLL.search(urls.path_of(call.url)) else math.inf


def is_same_site(url: str, page: str) -> bool:
    return scope.domain_of(urls.host_of(url)) == scope.domain_of(urls.host_of(page))


def is_same_page(url: str, other: str) -> bool:
    """For an address that a script has changed. Apps rewrite their queries as they please."""
    return _place(url) == _place(other)


def _place(url: str) -> list[str]:
    path, route = url.partition("#")[0], urls.route_of(url).lstrip("#!")
    return [unquote(each.partition("?")[0]).strip("/") for each in (path, route)]


def failures(calls: list[PageCall]) -> list[PageCall]:
    """Those that the page's text may have depended on, and that it did not get at a second try."""
    worked = {call.subject for call in calls if call.status and not call.setback}
    failed = (call for call in calls if call.setback and call.kind is not Kind.MEDIA)
    return [call for call in failed if call.is_awaited and call.subject not in worked]


def spoiler(page: str, calls: list[PageCall], look: Look) -> PageCall | None:
    """The failed call for which a page is not to be published, if there is one.

    Nearly every real page has a tracker that is refused or a call that is expected to give 401, so
    most failures count only if the page looks the worse for them.
    """
    failed = sorted(failures(calls), key=lambda call: not _may_pass(call))
    return next((call for call in failed if _spoils(call, page, calls, look)), None)


def _may_pass(call: PageCall) -> bool:
    return bool(call.setback and call.setback.may_pass)


def _spoils(call: PageCall, page: str, calls: list[PageCall], look: Look) -> bool:
    is_own, is_needed = is_same_site(call.url, page), call.kind in (Kind.SCRIPT, Kind.DATA)
    assert call.setback
    if is_needed and (call.setback.is_past_a_limit or (is_own and call.setback.may_pass)):
        return True
    if look.is_blank or (look.is_thin and look.says_loading):
        return True
    if not (look.is_thin or look.says_loading):
        return False
    if call.kind is Kind.DATA and is_an_answer(call):
        others = [each for each in calls if each.has_data]
        if names_the_page(call, page):
            return not any(names_the_page(each, page) for each in others)
        return not others
    return call.kind is Kind.DATA or (is_own and is_needed) or (look.is_thin and look.complains)


def is_an_answer(call: PageCall) -> bool:
    """A status such as 404, which an app may well expect."""
    return 400 <= (call.status or 0) < 500 and not _may_pass(call)


def gives_its_status(call: PageCall, page: str) -> bool:
    """An app's server answers 200 for any page, so it is the call that says what is missing."""
    is_about_it = call.status in (401, 403) or names_the_page(call, page)
    return call.kind is Kind.DATA and is_an_answer(call) and is_about_it


def is_a_loss(call: PageCall, page: str) -> bool:
    """For a failure that did not spoil its page: whether the user should hear of it."""
    if call.kind is Kind.DATA:
        return not is_an_answer(call)
    return call.kind is Kind.SCRIPT and is_same_site(call.url, page)


def names_the_page(call: PageCall, page: str) -> bool:
    """As `/api/products/7` does `/product/7`, and `/guide.md` does `/#/guide`."""
    return not _names(call.url).isdisjoint(_names(urls.route_of(page).lstrip("#!") or page))


def _names(url: str) -> set[str]:
    path, _, query = (urls.path_of(url) if urls.is_web(url) else url).partition("?")
    last = unquote(path.rstrip("/").rpartition("/")[2])
    return {last.rpartition(".")[0] or last, *(value for _, value in parse_qsl(query))} - {""}


def is_reusable(status: int, headers: Headers) -> bool:
    """Whether a script or a style may serve the next pages too."""
    said = ",".join(headers.get_all("cache-control")).lower()
    varies = ",".join(headers.get_all("vary")).lower()
    is_personal = "set-cookie" in headers or any(w in varies for w in ("*", "cookie", "referer"))
    is_file = status in (200, 301, 302, 307, 308) and not (
        status == 200 and media_type(headers) in media.HTML
    )
    return is_file and "no-store" not in said and not is_personal
