"""From Scrapy's requests to silkline's and back. What only Scrapy knows goes in `cb_kwargs`."""

from contextlib import suppress
from contextvars import ContextVar
from typing import Any, cast

from scrapy.http.request import NO_CALLBACK

import scrapy
from silkline.errors import UsageError
from silkline.options.values import bytes_of_header
from silkline.rules import identity, redirects, urls
from silkline.scrapy import media, playwright, request_classes, stored
from silkline.scrapy.crawler import Crawler
from silkline.scrapy.request_options import Options
from silkline.scrapy.settings import Mapped
from silkline.spider.hooks import Outgoing
from silkline.spider.request import Request
from silkline.spider.response import Response

awaited_requests: ContextVar[list[scrapy.Request] | None] = ContextVar("awaited", default=None)
"""Those of the `download_async` that is under way. They are never stored, so may hold anything."""
_NOT_HONOURED = frozenset(
    "bindaddress depth_reset dont_obey_robotstxt download_fail_on_dataloss ftp_password ftp_user"  # noqa: SIM905
    " impersonate referrer_policy verbatim_url zyte_api zyte_api_automap splash".split()
)
_HARMLESS = frozenset(
    {"autothrottle_dont_adjust_delay", "download_warnsize", "give_up_log_level", "priority_adjust"}
)
_PROXY_LOGIN = "Proxy-Authorization"  # silkline's request has it in its proxy, not as a header
_NEEDLESS = {"download_fail_on_dataloss": True}  # for the other keys, False asks for nothing


class Translator:
    """`outward` makes silkline's request of Scrapy's, and `inward` undoes that."""

    def __init__(self, crawler: Crawler, mapped: Mapped) -> None:
        self._crawler = crawler
        self._spider = crawler.spider
        self._mapped = mapped
        self.options = Options(crawler)
        self.add_defaults = self.options.add_defaults
        # Where there are middlewares, each default is added at its place among them.
        self.leaves_defaults = crawler.components.has_own_downloader
        has_chain = crawler.components.runs_spider_chain  # which sets priorities and Referer
        self._depth_priority = 0 if has_chain else crawler.settings.getint("DEPTH_PRIORITY")
        self._adds_referer = not has_chain and crawler.components.has("Referer")
        self._unread = (_NOT_HONOURED | _HARMLESS) - ({"referrer_policy"} if has_chain else set())
        if mapped.ours.get("ignore_robots"):
            self._unread -= {"dont_obey_robotstxt"}
        if self.leaves_defaults:  # one of those may be what reads them
            self._unread -= {"splash", "zyte_api", "zyte_api_automap"}

    def outward(self, request: scrapy.Request, depth: int = 0) -> Request:
        meta = request.meta
        self._name_unread(meta)
        if "download_slot" in meta and "download_latency" not in meta:  # not just handed on
            self._crawler.left_out.harmless("the meta key download_slot")
        options = self._options_of(request, with_defaults=not self.leaves_defaults)
        if not self._adds_referer:
            options["omit_headers"].append("Referer")
        if meta.get("playwright"):
            options |= playwright.options_for(request, self._crawler)
        return Request(
            request.url,
            cb_kwargs=self._kept(request),
            priority=request.priority - depth * self._depth_priority,
            dont_filter=request.dont_filter or not self._mapped.filters_duplicates,
            idempotent=meta.get("idempotent"),
            max_age=0 if meta.get("dont_cache") else self._mapped.max_age,
            **options,
        )

    def _options_of(self, request: scrapy.Request, with_defaults: bool) -> dict[str, Any]:
        options = self.options.of(request, with_defaults)
        if _is_awaited(request):
            if (named := options["accept_status"] or set()) != "all":
                options["follow_redirects"] &= named.isdisjoint(redirects.STATUSES)
            # Any status is an answer, but one that brings no file is to be listed as well.
            options["accept_status"] = frozenset() if media.is_downloading.get() else "all"
        return options

    def _name_unread(self, meta: dict[str, Any]) -> None:
        for key in self._unread.intersection(meta):
            if key in _HARMLESS:
                self._crawler.left_out.harmless(f"the meta key {key}")
            elif meta[key] is not None and meta[key] is not _NEEDLESS.get(key, False):
                self._crawler.left_out.matters(key, f"the meta key {key}")

    def _kept(self, request: scrapy.Request) -> dict[str, Any]:
        if _is_awaited(request):
            awaited = cast("list[scrapy.Request]", awaited_requests.get())
            awaited.append(request)
            return {"awaited": len(awaited) - 1}
        kept = {
            "callback": self._name(request.callback),
            "errback": self._name(request.errback),
            "meta": stored.pack("meta", request.meta),
            "cb_kwargs": stored.pack("cb_kwargs", request.cb_kwargs),
            "cookies": request.cookies,
            "proxy_login": request.headers.get(_PROXY_LOGIN),
            "flags": request.flags,
            "priority": request.priority,
            "dont_filter": request.dont_filter,
            "url": not _is_normal(request.url) and request.url,
            "encoding": request.encoding != "utf-8" and request.encoding,
            **request_classes.pack(request),
        }
        return {name: value for name, value in kept.items() if value}

    def _name(self, callback: Any) -> str | None:
        if callback is None:
            return None
        name = getattr(callback, "__name__", "")
        # A method may go by another name than its own, as when it is private or decorated.
        names = [name] if getattr(self._spider, name, None) == callback else dir(type(self._spider))
        for each in names:
            if getattr(self._spider, each, None) == callback:
                return each
        raise UsageError(
            f"the callback {name or callback!r} cannot be stored: it must be a method of"
            f" {type(self._spider).__name__}, with any arguments in cb_kwargs"
        )

    def update(self, outgoing: Outgoing, request: scrapy.Request, has_moved: bool) -> None:
        """Have an attempt go as the middlewares have left its request."""
        self._name_unread(request.meta)
        options = self._options_of(request, with_defaults=False)
        if options["retries"] is not None and self.options.may_retry(request):
            options["retries"] += outgoing.attempts - 1  # silkline counts its own retries itself
        options["omit_headers"] += [*outgoing.omit_headers, "Referer"]
        if request.meta.get("playwright"):
            del options["timeout"], options["follow_redirects"], options["cookie_jar"]
        if outgoing.redirects and request.cookies == outgoing.cb_kwargs.get("cookies"):
            options["cookies"] = None  # the jar has had those since the first hop
        for name, value in options.items():
            setattr(outgoing, name, value)
        outgoing.stores_cookies = True
        if has_moved:
            outgoing.url = request.url

    def inward(
        self, request: Request, seen: Response | Outgoing | None, attempts: int = 0
    ) -> scrapy.Request:
        """The request as Scrapy would have it by now: at its last hop, with `meta` filled in."""
        kept, spider = request.cb_kwargs, self._spider
        awaited = (awaited_requests.get() or [])[kept["awaited"]] if "awaited" in kept else None
        meta = dict(awaited.meta) if awaited else stored.unpack(kept.get("meta", {}))
        headers: dict[str, Any] = {k: bytes_of_header(v) for k, v in request.headers.items()}
        headers |= {name: None for name in request.omit_headers if name != "referer"}
        if login := awaited.headers.get(_PROXY_LOGIN) if awaited else kept.get("proxy_login"):
            headers[_PROXY_LOGIN] = login
        url, method, body = self._first_url(request), request.method, request.body
        if seen:
            attempts, meta["depth"] = seen.attempts, seen.depth
            if referer := self._referer(request, seen):
                headers.setdefault("Referer", referer)
        if seen and seen.redirects and not meta.get("playwright"):  # that is the browser's affair
            url = _note_redirects(meta, url, seen)
            for _, status in seen.redirects:
                if (status == 303 and method != "HEAD") or (status < 303 and method == "POST"):
                    method, body = "GET", None
        if isinstance(seen, Response):
            self.fill_in(meta, seen)
        if attempts > 1:
            meta["retry_times"] = meta.get("retry_times", 0) + attempts - 1
        now: dict[str, Any] = {"method": method, "headers": headers, "body": body, "meta": meta}
        if awaited:
            return cast(scrapy.Request, awaited.replace(url=url, **now))
        return request_classes.build(
            kept,
            url,
            callback=getattr(spider, kept["callback"]) if "callback" in kept else None,
            errback=getattr(spider, kept["errback"]) if "errback" in kept else None,
            cookies=kept.get("cookies"),
            encoding=kept.get("encoding", "utf-8"),
            priority=kept.get("priority", 0),
            dont_filter=kept.get("dont_filter", False),
            flags=kept.get("flags"),
            cb_kwargs=stored.unpack(kept.get("cb_kwargs", {})),
            **now,
        )

    def _first_url(self, request: Request) -> str:
        if isinstance(request, Outgoing) and request.is_probe:
            return request.url
        hops = request.redirects if isinstance(request, Outgoing) else ()
        return str(request.cb_kwargs.get("url", hops[0][0] if hops else request.url))

    def _referer(self, request: Request, seen: Response | Outgoing) -> str | None:
        if not seen.referrer or "referer" in request.omit_headers:
            return None
        is_to_be_sent = isinstance(seen, Outgoing)
        return identity.referrer(seen.referrer, seen.url) if is_to_be_sent else seen.referrer

    def fill_in(self, meta: dict[str, Any], response: Response, is_last: bool = True) -> None:
        """Add what Scrapy's downloader would have. What a redirect or a retry lacks is no loss."""
        meta["download_latency"] = response.seconds
        meta.setdefault("download_slot", urls.host_of(response.url))
        meta.setdefault("download_timeout", self._mapped.ours["timeout"])
        missing = playwright.fill_in(meta, response) if meta.get("playwright") else {}
        for name, what in missing.items() if is_last else ():
            self._crawler.left_out.matters(name, what)


def _is_awaited(request: scrapy.Request) -> bool:
    return request.callback is NO_CALLBACK and awaited_requests.get() is not None


def _note_redirects(meta: dict[str, Any], first: str, seen: Response | Outgoing) -> str:
    """Returns where they have led."""
    has_route = getattr(seen, "rendered", False) and urls.route_of(first)  # the hops have kept it
    fragment = "" if has_route else "".join(first.partition("#")[1:])
    for number, (hop, status) in enumerate(seen.redirects):
        left = _with_fragment(hop, fragment) if number else first
        meta["redirect_times"] = meta.get("redirect_times", 0) + 1
        meta["redirect_urls"] = [*meta.get("redirect_urls", ()), left]
        meta["redirect_reasons"] = [*meta.get("redirect_reasons", ()), status]
    return _with_fragment(seen.url, fragment)


def _is_normal(url: str) -> bool:
    """Whether the engine will keep a URL as it is. A spider gets back the spelling that it gave."""
    with suppress(ValueError):
        return "@" not in url and urls.resolve(url) == url
    return False


def _with_fragment(url: str, fragment: str) -> str:
    return url if "#" in url else url + fragment
