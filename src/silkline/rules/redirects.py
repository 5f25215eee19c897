"""What a redirect makes of a request, by the Fetch standard."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote_from_bytes

from msgspec.structs import replace

from silkline.rules import urls
from silkline.rules.headers import Headers
from silkline.rules.job import Job

STATUSES = frozenset({301, 302, 303, 307, 308})
TEMPORARY = frozenset({302, 303, 307})
MAX_HOPS = 20
_OBSTACLE = re.compile(
    r"(?i)(?<![a-z])(log[-_]?[io]n|sign[-_]?[io]n|sso|o?auth(orize|enticate)?|captcha|challenge"
    r"|error|oops|maintenance|unavailable|blocked)(?![a-z])"
)
_NOT_FOUND = re.compile(r"(?i)(?<!\d)4(04|10)(?!\d)|not[-_]?found")
_ASCII = bytes(range(0x20, 0x7F))
_FOR_ANY_ORIGIN = frozenset({"accept", "accept-language", "content-type", "user-agent"})


def target(location: str, base: str) -> str:
    """Where a Location header leads. Raw bytes in it are escaped as they are, never decoded."""
    url = urls.resolve(quote_from_bytes(location.encode("latin-1"), _ASCII), base)
    return urls.split_credentials(url)[0] if urls.is_web(url) else url


def web_target(status: int, headers: Headers, base: str) -> str | None:
    """Where a reply redirects to, if that is an http or https URL."""
    if status not in STATUSES or "location" not in headers:
        return None
    try:
        url = target(headers["location"], base)
    except ValueError:
        return None
    return url if urls.is_web(url) else None


def meets_an_obstacle(source: str, status: int, target: str) -> bool:
    """Whether a redirect is only for now, and to what is named like a login or an error page."""
    was, now = (set(_OBSTACLE.findall(url.partition("?")[0])) for url in (source, target))
    says_gone = _NOT_FOUND.search(urls.path_of(target).partition("?")[0])
    return status in TEMPORARY and bool(now - was) and not says_gone


def without_echo(headers: Headers, sent: str, asked: str) -> Headers:
    """Servers carry a query over to a redirect's target, with any signature that a hook put in."""
    added = set(_query_of(sent)) - set(_query_of(asked))
    if not (added and "location" in headers):
        return headers
    address, mark, fragment = headers["location"].partition("#")
    query = "&".join(pair for pair in _query_of(address) if pair not in added)
    location = address.partition("?")[0] + "?" * bool(query) + query + mark + fragment
    return Headers((name, location if name == "location" else v) for name, v in headers.pairs)


def _query_of(url: str) -> list[str]:
    return list(filter(None, url.partition("#")[0].partition("?")[2].split("&")))


def is_upgrade(source: str, target: str) -> bool:
    """Whether a move is from http to https on one host."""
    is_secured = source.startswith("http:") and target.startswith("https:")
    return is_secured and urls.host_of(source) == urls.host_of(target)


def headers_for(url: str, meant_for: str, headers: dict[str, str]) -> dict[str, str]:
    """Those of a request's headers that may go with it to another origin."""
    if not is_upgrade(meant_for, url):
        return {k: v for k, v in headers.items() if k.lower() in _FOR_ANY_ORIGIN}
    # Another port may be another service's, unless each is the usual one of its scheme.
    origins, host = (urls.origin_of(meant_for), urls.origin_of(url)), urls.host_of(url)
    has_usual_ports = origins == (f"http://{host}", f"https://{host}")
    return {k: v for k, v in headers.items() if has_usual_ports or k.lower() != "authorization"}


def chain(left: Sequence[tuple[str, int]], end: str) -> list[dict[str, Any]]:
    """As the field `redirects` has it."""
    places = [*(url for url, _ in left), end][1:]
    steps = zip(left, places, strict=True)
    return [{"url": url, "status": status, "location": place} for (url, status), place in steps]


def follow(job: Job, status: int, url: str) -> Job:
    """The next hop of a request."""
    hop = replace(job, url=url, hops=job.hops + 1, first=job.first or replace(job, history=None))
    hop.redirects, hop.cookies = [*job.redirects, (job.url, status)], []  # the jar has those now
    hop.needs_rendering = hop.is_put_off = hop.stays = False
    if job.referrer is None:
        hop.home = url
    if urls.origin_of(url) != urls.origin_of(job.url):
        hop.storage = b""
        hop.headers = headers_for(url, job.url, hop.headers)
    if (status == 303 and job.method != "HEAD") or (status in (301, 302) and job.method == "POST"):
        hop.method, hop.body, hop.idempotent = "GET", None, True
        hop.headers = {k: v for k, v in hop.headers.items() if not k.lower().startswith("content-")}
    return hop
