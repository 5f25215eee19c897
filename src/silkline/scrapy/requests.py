"""From Scrapy's requests to silkline's and back. What only Scrapy knows goes in `cb_kwargs`."""

from base64 import b64decode
from contextlib import suppress
from typing import Any, Literal
from urllib.parse import quote

from scrapy.utils.url import url_is_from_any_domain

import scrapy
from silkline.errors import UsageError
from silkline.rules import urls
from silkline.scrapy import playwright, stored
from silkline.scrapy.crawler import Crawler
from silkline.scrapy.settings import NO_SIZE_LIMIT
from silkline.spider.request import Request
from silkline.spider.response import Response

_NOT_HONOURED = frozenset(
    "autothrottle_dont_adjust_delay bindaddress depth_reset dont_obey_robotstxt"  # noqa: SIM905
    " download_fail_on_dataloss download_slot download_warnsize ftp_password ftp_user"
    " give_up_log_level impersonate priority_adjust referrer_policy splash"
    " verbatim_url zyte_api zyte_api_automap".split()
)
_NEEDLESS = {"download_fail_on_dataloss": True}  # for the other keys, False asks for nothing
_CLASSES = {kind.__name__: kind for kind in (scrapy.FormRequest, scrapy.http.JsonRequest)}


class Translator:
    """`outward` makes silkline's request of Scrapy's, and `inward` undoes that."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._spider = crawler.spider
        self._settings = settings = crawler.settings
        self._headers: dict[str, str] = {}
        if settings.getpriority("DEFAULT_REQUEST_HEADERS"):
            given = settings.getdict("DEFAULT_REQUEST_HEADERS").items()
            self._headers = {name.title(): str(value) for name, value in given if value is not None}
        self._cookies = settings.getbool("COOKIES_ENABLED")
        self._redirects = settings.getbool("REDIRECT_ENABLED")
        self._retrying = settings.getbool("RETRY_ENABLED")
        self._allow_all = settings.getbool("HTTPERROR_ALLOW_ALL")
        self._allowed = [int(each) for each in settings.getlist("HTTPERROR_ALLOWED_CODES")]
        self._depth_priority = settings.getint("DEPTH_PRIORITY")
        self._auth = [settings.get(f"HTTPAUTH_{part}") for part in ("USER", "PASS", "DOMAIN")]

    def outward(self, request: scrapy.Request, parent: Response | None) -> Request:
        meta, headers, kind = request.meta, self._request_headers(request), type(request)
        for key in _NOT_HONOURED.intersection(meta):
            if meta[key] is not None and meta[key] is not _NEEDLESS.get(key, False):
                self._crawler.not_honoured(f"the meta key {key}")
        if kind is not scrapy.Request and kind not in _CLASSES.values():
            self._crawler.not_honoured(f"the class {kind.__name__}; it is sent as a plain Request")
        # Left as a header, this would go through a tunnel to the site.
        if (login := headers.pop("Proxy-Authorization", None)) and meta.get("proxy"):
            meta = meta | {"proxy": _with_login(meta["proxy"], login)}
        rendering = playwright.options_for(request, self._crawler) if meta.get("playwright") else {}
        kept = {
            "callback": self._name(request.callback),
            "errback": self._name(request.errback),
            "meta": stored.pack("meta", meta),
            "cb_kwargs": stored.pack("cb_kwargs", request.cb_kwargs),
            "cookies": request.cookies,
            "flags": request.flags,
            "priority": request.priority,
            "dont_filter": request.dont_filter,
            "url": not _is_normal(request.url) and request.url,
            "encoding": request.encoding != "utf-8" and request.encoding,
            "kind": kind in _CLASSES.values() and kind.__name__,
        }
        depth = parent.depth + 1 if parent else 0
        most, jar = meta.get("download_maxsize"), meta.get("cookiejar")
        with_cookies = self._cookies and not meta.get("dont_merge_cookies")
        options: dict[str, Any] = {
            "follow_redirects": self._follows(meta),
            "timeout": meta.get("download_timeout"),
            "cookie_jar": ("" if jar is None else str(jar)) if with_cookies else None,
        }
        return Request(
            request.url,
            method=request.method,
            headers=headers,
            body=request.body or None,
            cb_kwargs={name: value for name, value in kept.items() if value},
            priority=request.priority - depth * self._depth_priority,
            dont_filter=request.dont_filter,
            retries=self._retries(request),
            idempotent=meta.get("idempotent"),
            accept_status=self._accepted(meta),
            max_size=NO_SIZE_LIMIT if most == 0 else most,
            proxy=meta.get("proxy"),
            cookies=request.cookies if with_cookies else None,
            **options | rendering,
        )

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

    def _request_headers(self, request: scrapy.Request) -> dict[str, str]:
        headers, meta, spider = dict(self._headers), request.meta, self._spider
        choices = (
            [meta.get(key) for key in ("http_user", "http_pass", "http_auth_domain")],
            [getattr(spider, key, None) for key in ("http_user", "http_pass", "http_auth_domain")],
            self._auth,
        )
        user, password, domain = next((c for c in choices if c[0] or c[1]), self._auth)
        if (user or password) and (not domain or url_is_from_any_domain(request.url, [domain])):
            headers["Authorization"] = urls.basic_auth(f"{user or ''}:{password or ''}".encode())
        for name, values in request.headers.items():
            if values:
                headers[name.decode().title()] = b", ".join(values).decode(errors="replace")
        return headers

    def may_retry(self, request: scrapy.Request) -> bool:
        return self._retrying and not request.meta.get("dont_retry")

    def _retries(self, request: scrapy.Request) -> int | None:
        meta = request.meta
        if not self.may_retry(request):
            return 0
        if "max_retry_times" not in meta and "retry_times" not in meta:
            return None
        # Retries that the spider has asked for itself come out of the same allowance.
        most = meta.get("max_retry_times", self._settings.getint("RETRY_TIMES"))
        return max(0, int(most) - int(meta.get("retry_times", 0)))

    def _accepted(self, meta: dict[str, Any]) -> set[int] | Literal["all"] | None:
        if meta.get("handle_httpstatus_all"):
            return "all"
        if "handle_httpstatus_list" in meta:
            return set(meta["handle_httpstatus_list"])
        if self._allow_all:
            return "all"
        own = getattr(self._spider, "handle_httpstatus_list", None)
        if own is not None:
            return set(own)
        # Allowing a redirect's status in the settings does not keep it from being followed.
        allowed = {code for code in self._allowed if code // 100 != 3 or not self._follows(meta)}
        return allowed or None

    def _follows(self, meta: dict[str, Any]) -> bool:
        return self._redirects and not (
            meta.get("dont_redirect") or meta.get("handle_httpstatus_all")
        )

    def inward(
        self, request: Request, response: Response | None, attempts: int = 0
    ) -> scrapy.Request:
        """The request as Scrapy would have it by now: at its last hop, with `meta` filled in."""
        kept, spider = request.cb_kwargs, self._spider
        meta, headers = stored.unpack(kept.get("meta", {})), dict(request.headers)
        url, method, body = kept.get("url", request.url), request.method, request.body
        if response:
            attempts = response.attempts
            meta |= {"depth": response.depth, "download_latency": response.seconds}
            if response.referrer:
                headers.setdefault("Referer", response.referrer)
        if response and meta.get("playwright"):  # its redirects are the browser's own affair
            playwright.fill_in(meta, response, self._crawler)
        elif response:
            has_route = response.rendered and urls.route_of(url)  # which the hops have kept
            fragment = "" if has_route else "".join(url.partition("#")[1:])
            for number, (hop, status) in enumerate(response.redirects):
                left = _with_fragment(hop, fragment) if number else url
                meta["redirect_times"] = meta.get("redirect_times", 0) + 1
                meta["redirect_urls"] = [*meta.get("redirect_urls", ()), left]
                meta["redirect_reasons"] = [*meta.get("redirect_reasons", ()), status]
                if (status == 303 and method != "HEAD") or (status < 303 and method == "POST"):
                    method, body = "GET", None
            if response.redirects:
                url = _with_fragment(response.url, fragment)
        if attempts > 1:
            meta["retry_times"] = meta.get("retry_times", 0) + attempts - 1
        return _CLASSES.get(kept.get("kind", ""), scrapy.Request)(
            url,
            callback=getattr(spider, kept["callback"]) if "callback" in kept else None,
            errback=getattr(spider, kept["errback"]) if "errback" in kept else None,
            method=method,
            headers=headers,
            body=body,
            cookies=kept.get("cookies"),
            meta=meta,
            encoding=kept.get("encoding", "utf-8"),
            priority=kept.get("priority", 0),
            dont_filter=kept.get("dont_filter", False),
            flags=kept.get("flags"),
            cb_kwargs=stored.unpack(kept.get("cb_kwargs", {})),
        )


def _is_normal(url: str) -> bool:
    """Whether the engine will keep a URL as it is. A spider gets back the spelling that it gave."""
    with suppress(ValueError):
        return "@" not in url and urls.resolve(url) == url
    return False


def _with_fragment(url: str, fragment: str) -> str:
    return url if "#" in url else url + fragment


def _with_login(proxy: str, header: str) -> str:
    scheme, _, address = proxy.rpartition("://")
    method, _, secret = header.partition(" ")
    if method.lower() != "basic":
        raise UsageError("Proxy-Authorization must be Basic under silkline")
    if "@" in address:
        return proxy
    return f"{scheme or 'http'}://{quote(b64decode(secret), safe=':')}@{address}"
