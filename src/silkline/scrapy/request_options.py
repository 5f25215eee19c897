"""How a Scrapy request is to be sent and judged, by its `meta` and the project's settings."""

from base64 import b64decode
from typing import Any, Literal
from urllib.parse import quote
from urllib.request import getproxies

from scrapy.http import Headers
from scrapy.utils.url import url_is_from_any_domain

import scrapy
from silkline.errors import UsageError
from silkline.rules import urls
from silkline.scrapy.crawler import Crawler
from silkline.scrapy.settings import NO_SIZE_LIMIT

_AUTH_KEYS = "http_user", "http_pass", "http_auth_domain"
_COOKIE_HEADER = "a Cookie header, which Scrapy drops too; use `cookies`, or COOKIES_ENABLED=False"
_STATUSES = range(100, 1000)


class Options:
    """Does the work of Scrapy's own middlewares, or of those that the project has left on."""

    def __init__(self, crawler: Crawler) -> None:
        self._spider = crawler.spider
        self._left_out = crawler.left_out
        settings, has = crawler.settings, crawler.components.has
        self._headers: dict[bytes, list[bytes]] = {}
        if settings.getpriority("DEFAULT_REQUEST_HEADERS") and has("DefaultHeaders"):
            self._headers = dict(Headers(settings.getdict("DEFAULT_REQUEST_HEADERS")).items())
        self._cookies = has("Cookies")
        self._redirects = has("Redirect")
        self._retrying = has("Retry")
        self._has_auth = has("HttpAuth")
        self._shuns_environment = not has("HttpProxy") and bool(getproxies().keys() - {"no"})
        self._most_retries = settings.getint("RETRY_TIMES")
        self._allow_all = settings.getbool("HTTPERROR_ALLOW_ALL") or not has("HttpError")
        self._allowed = [int(each) for each in settings.getlist("HTTPERROR_ALLOWED_CODES")]
        self._auth = [settings.get(f"HTTPAUTH_{part}") for part in ("USER", "PASS", "DOMAIN")]
        self._timeout = settings.getfloat("DOWNLOAD_TIMEOUT")

    def of(self, request: scrapy.Request, with_defaults: bool) -> dict[str, Any]:
        """As keywords for silkline's `Request`."""
        meta, given = request.meta, dict(request.headers.items())
        with_cookies = self._has_jar(request)
        if with_defaults:
            given = self._headers | self._authorization(request) | given
            if with_cookies and b"Cookie" in given:
                del given[b"Cookie"]
                self._left_out.harmless(_COOKIE_HEADER)
        headers = {name.decode(): b", ".join(values) for name, values in given.items() if values}
        most, jar = meta.get("download_maxsize"), meta.get("cookiejar")
        # The crawl's own is put in `meta` too, and a flag must still be able to change that.
        timeout = meta.get("download_timeout", self._timeout)
        return {
            "method": request.method,
            # Left as a header, this would go through a tunnel to the site.
            "proxy": self._proxy(meta, headers.pop("Proxy-Authorization", None)),
            "headers": headers,
            "omit_headers": [name.decode() for name, values in given.items() if not values],
            "body": request.body or None,
            "retries": self._retries(request),
            "accept_status": self._accepted(meta),
            "follow_redirects": self._follows(meta),
            "timeout": None if timeout == self._timeout else timeout,
            "max_size": NO_SIZE_LIMIT if most == 0 else most,
            "cookies": request.cookies if with_cookies else None,
            "cookie_jar": ("" if jar is None else str(jar)) if with_cookies else None,
        }

    def add_defaults(self, request: scrapy.Request, stock: str) -> None:
        """As that middleware of Scrapy's would."""
        if stock == "DownloadTimeout":
            request.meta.setdefault("download_timeout", self._timeout)
        elif stock == "Cookies" and self._has_jar(request):
            if request.headers.pop("Cookie", None):
                self._left_out.harmless(_COOKIE_HEADER)
        elif stock in ("DefaultHeaders", "HttpAuth"):
            defaults = self._headers if stock == "DefaultHeaders" else self._authorization(request)
            for name, values in defaults.items():
                request.headers.setdefault(name, values)

    def _has_jar(self, request: scrapy.Request) -> bool:
        """If so, Scrapy sends the jar's cookies in place of any `Cookie` header."""
        return self._cookies and not request.meta.get("dont_merge_cookies")

    def _authorization(self, request: scrapy.Request) -> dict[bytes, list[bytes]]:
        choices = (
            [request.meta.get(key) for key in _AUTH_KEYS],
            [getattr(self._spider, key, None) for key in _AUTH_KEYS],
            self._auth,
        )
        user, password, domain = next((c for c in choices if c[0] or c[1]), self._auth)
        if not (self._has_auth and (user or password)):
            return {}
        if domain and not url_is_from_any_domain(request.url, [domain]):
            return {}
        return {
            b"Authorization": [urls.basic_auth(f"{user or ''}:{password or ''}".encode()).encode()]
        }

    def _proxy(self, meta: dict[str, Any], login: bytes | None) -> str | Literal[False] | None:
        if not (proxy := meta.get("proxy")):
            return False if "proxy" in meta or self._shuns_environment else None
        return _with_login(proxy, login.decode("latin-1")) if login else str(proxy)

    def may_retry(self, request: scrapy.Request) -> bool:
        return self._retrying and not request.meta.get("dont_retry")

    def _retries(self, request: scrapy.Request) -> int | None:
        meta = request.meta
        if not self.may_retry(request):
            return 0
        if "max_retry_times" not in meta and "retry_times" not in meta:
            return None
        # Retries that the spider has asked for itself come out of the same allowance.
        most = meta.get("max_retry_times", self._most_retries)
        return max(0, int(most) - int(meta.get("retry_times", 0)))

    def _accepted(self, meta: dict[str, Any]) -> set[int] | Literal["all"] | None:
        if meta.get("handle_httpstatus_all"):
            return "all"
        if (named := meta.get("handle_httpstatus_list")) is not None:
            is_listed = hasattr(named, "__iter__")  # or it only says what it holds
            return set(named if is_listed else filter(named.__contains__, _STATUSES))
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


def _with_login(proxy: str, header: str) -> str:
    scheme, _, address = proxy.rpartition("://")
    method, _, secret = header.partition(" ")
    if method.lower() != "basic":
        raise UsageError("Proxy-Authorization must be Basic under silkline")
    if "@" in address:
        return proxy
    return f"{scheme or 'http'}://{quote(b64decode(secret), safe=':')}@{address}"
