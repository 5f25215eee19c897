"""A silkline response or failure, as a Scrapy spider expects to get it."""

from functools import cache, lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import TYPE_CHECKING, Any

from scrapy.http import Headers, HtmlResponse
from scrapy.responsetypes import responsetypes
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.utils.response import get_meta_refresh
from twisted.internet import error as twisted
from twisted.python.failure import Failure as TwistedFailure

import scrapy
from scrapy import exceptions
from silkline.rules import headers, redirects, urls
from silkline.scrapy import playwright
from silkline.spider.response import Failure, Response

if TYPE_CHECKING:
    from silkline.scrapy.crawler import Crawler

# Spiders check for Twisted's errors or for those that replaced them, so each error is both.
ERRORS: dict[str, tuple[type[Exception], ...]] = {
    "dns": (exceptions.CannotResolveHostError, twisted.DNSLookupError),
    "timeout": (exceptions.DownloadTimeoutError, twisted.TimeoutError),
    "connect": (exceptions.DownloadConnectionRefusedError, twisted.ConnectionRefusedError),
    "tls": (exceptions.DownloadFailedError,),
    "protocol": (exceptions.DownloadFailedError,),
    "too_large": (exceptions.DownloadCancelledError,),
    "redirect_loop": (exceptions.IgnoreRequest,),
}


def headers_for(ours: headers.Headers) -> Headers:
    theirs = Headers()
    for name, value in ours.pairs:
        if name != "content-encoding":  # the body has been decoded
            theirs.appendlist(name, value.encode("latin-1"))
    return theirs


def response_for(request: scrapy.Request, response: Response) -> scrapy.http.Response:
    theirs = headers_for(response.headers)
    flags = ["playwright"] if request.meta.get("playwright") else []
    is_shown = flags or response.rendered
    url = playwright.address_of(response) if is_shown else request.url.partition("#")[0]
    kind = responsetypes.from_args(headers=theirs, url=url, body=response.body)
    return kind(
        url,
        response.status,
        theirs,
        response.body,
        flags=flags + ["cached"] * (response.remembered or response.cached),
        request=request,
        ip_address=_address(response.address),
        protocol={"": None, "HTTP/2": "h2"}.get(response.protocol, response.protocol),
    )


@lru_cache(maxsize=256)
def _address(text: str) -> IPv4Address | IPv6Address | None:
    return ip_address(text) if text else None


def meta_refresh(page: scrapy.http.Response, crawler: "Crawler") -> list[scrapy.Request]:
    """Scrapy takes a refresh for a redirect."""
    if not (isinstance(page, HtmlResponse) and b"refresh" in page.body[:4096].lower()):
        return []
    settings = crawler.settings
    request, meta = page.request, page.meta
    if not request or meta.get("dont_redirect") or not crawler.components.has("MetaRefresh"):
        return []
    delay, url = get_meta_refresh(page, settings.getlist("METAREFRESH_IGNORE_TAGS"))
    hops = meta.get("redirect_times", 0)
    if not url or (delay or 0) >= settings.getint("METAREFRESH_MAXDELAY"):
        return []
    if hops >= redirects.MAX_HOPS or not urls.is_web(url):
        return []
    meta = meta | {
        "redirect_times": hops + 1,
        "redirect_urls": [*meta.get("redirect_urls", ()), request.url],
        "redirect_reasons": [*meta.get("redirect_reasons", ()), "meta refresh"],
    }
    # Its own headers may be for its origin alone.
    own = request.headers if url.startswith(urls.origin_of(page.url) + "/") else None
    return [request.replace(url=url, method="GET", body=b"", meta=meta, headers=own, cookies=None)]


def error_for(failure: Failure, page: scrapy.http.Response | None = None) -> Exception:
    if failure.kind == "http" and page is not None:
        return HttpError(page, "Ignoring non-200 response")
    if failure.skipped:
        return exceptions.IgnoreRequest(failure.message)
    if failure.kind == "protocol" and failure.status:
        return exceptions.ResponseDataLossError(failure.message)
    return _error_class(failure.kind)(failure.message)


def failure_for(request: scrapy.Request, error: Exception) -> TwistedFailure:
    theirs: Any = TwistedFailure(error)  # type: ignore[no-untyped-call]
    theirs.request = request
    return theirs  # type: ignore[no-any-return]


@cache
def _error_class(kind: str) -> type[Exception]:
    first, *others = ERRORS.get(kind, (exceptions.DownloadFailedError,))
    if not others:
        return first
    members = {
        "__module__": first.__module__,
        "__init__": Exception.__init__,
        "__str__": Exception.__str__,
    }
    return type(first.__name__, (first, *others), members)
