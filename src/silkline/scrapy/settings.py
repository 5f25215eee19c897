"""Scrapy's settings as silkline's."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from scrapy.utils.project import data_path

from silkline.errors import UsageError
from silkline.options.settings import DEFAULTS, Settings
from silkline.rules import answers, redirects
from silkline.scrapy.components import path_of
from silkline.scrapy.crawler import Crawler
from silkline.scrapy.feeds import Feeds

NO_SIZE_LIMIT = 1 << 40
# Scrapy's name: silkline's name, and how to read it. Where 0 means no limit, it maps to nothing.
_DIRECT: dict[str, tuple[str, str]] = {
    "CONCURRENT_REQUESTS": ("concurrency", "getint"),
    "CONCURRENT_REQUESTS_PER_DOMAIN": ("per_host", "getint"),
    "DOWNLOAD_DELAY": ("delay", "getfloat"),
    "DEPTH_LIMIT": ("depth", "getint"),
    "CLOSESPIDER_PAGECOUNT": ("max_pages", "getint"),
    "CLOSESPIDER_TIMEOUT": ("max_time", "getfloat"),
    "USER_AGENT": ("user_agent", "get"),
}
_ATTRIBUTES = {
    "download_delay": "DOWNLOAD_DELAY",
    "download_timeout": "DOWNLOAD_TIMEOUT",
    "download_maxsize": "DOWNLOAD_MAXSIZE",
    "max_concurrent_requests": "CONCURRENT_REQUESTS_PER_DOMAIN",
    "user_agent": "USER_AGENT",
}
_CACHE = "scrapy.extensions.httpcache."
_NO_FILTER = "scrapy.dupefilters.BaseDupeFilter"


class Mapped:
    """The settings and outputs that a project's own settings come to."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._theirs = theirs = crawler.settings
        self.ours: dict[str, Any] = {}
        self.honoured = {*_DIRECT}
        self.max_age: float | None = None  # of a cached reply
        self.filters_duplicates = path_of(theirs["DUPEFILTER_CLASS"]) != _NO_FILTER
        if not self.filters_duplicates:
            self.honoured.add("DUPEFILTER_CLASS")
        for attribute, name in _ATTRIBUTES.items():
            if getattr(crawler.spider, attribute, None) is not None:
                theirs.set(name, getattr(crawler.spider, attribute), priority="spider")
        try:
            self._map_requests()
            self._map_throttle()
            if crawler.components.has("HttpCache"):
                self._map_cache()
            self.feeds = Feeds(crawler)
        except UsageError:
            raise
        except (ValueError, TypeError, KeyError) as error:
            raise UsageError(f"a Scrapy setting cannot be read: {error}") from None
        self.outputs = list(self.feeds.outputs)
        if self.feeds.overwrites:
            self.ours["overwrite"] = True

    def settings(self) -> Settings:
        return Settings(**self.ours)

    def _map_requests(self) -> None:
        theirs, components = self._theirs, self._crawler.components
        for name, (ours, getter) in _DIRECT.items():
            read: Callable[[str], Any] = getattr(theirs, getter)
            if theirs.getpriority(name) and (read(name) or ours == "delay"):
                self.ours[ours] = read(name)
        # These hold at Scrapy's defaults too, or a page that a spider used to get might fail.
        self.ours["timeout"] = timeout = theirs.getfloat("DOWNLOAD_TIMEOUT")
        self.ours["max_size"] = theirs.getint("DOWNLOAD_MAXSIZE") or NO_SIZE_LIMIT
        self.ours["retries"] = theirs.getint("RETRY_TIMES")
        self.ours["retry_status"] = theirs.getlist("RETRY_HTTP_CODES")
        if timeout >= DEFAULTS.callback_timeout:  # a callback may be waiting for a download
            self.ours["callback_timeout"] = 2 * timeout
        if theirs.getpriority("ROBOTSTXT_OBEY"):
            self.ours["ignore_robots"] = not theirs.getbool("ROBOTSTXT_OBEY")
        if components.is_removed("RobotsTxt"):
            self.ours["ignore_robots"] = True
        if components.is_removed("Depth"):
            self.ours.pop("depth", None)
        has_login = theirs.get("HTTPAUTH_USER") or theirs.get("HTTPAUTH_PASS")
        if has_login and components.has("HttpAuth") and not theirs.getpriority("HTTPAUTH_DOMAIN"):
            raise UsageError(
                "HTTPAUTH_USER needs HTTPAUTH_DOMAIN: the domain that it is for, or None to send it"
                " to every host"
            )

    def _map_throttle(self) -> None:
        """silkline always slows down for a host that struggles. The target is what is left."""
        if self._theirs.getbool("AUTOTHROTTLE_ENABLED"):
            target = math.ceil(self._theirs.getfloat("AUTOTHROTTLE_TARGET_CONCURRENCY"))
            self.ours["per_host"] = min(max(target, 1), self.ours.get("per_host", target or 1))

    def _map_cache(self) -> None:
        theirs, left_out = self._theirs, self._crawler.left_out
        policy = path_of(theirs["HTTPCACHE_POLICY"]).removeprefix(_CACHE)
        if policy == "RFC2616Policy":
            self.ours["incremental"] = True
        elif policy == "DummyPolicy":
            folder = Path(data_path(theirs["HTTPCACHE_DIR"]), "silkline", self._crawler.spider.name)
            self.ours["cache"] = folder
            self.max_age = theirs.getfloat("HTTPCACHE_EXPIRATION_SECS") or None
            ignored = set(map(int, theirs.getlist("HTTPCACHE_IGNORE_HTTP_CODES")))
            if ignored & {200, *redirects.STATUSES, *answers.GONE}:  # no other status is cached
                left_out.matters("HTTPCACHE_IGNORE_HTTP_CODES", "not caching a redirect or a 404")
        else:
            left_out.matters("HTTPCACHE_POLICY", "the setting HTTPCACHE_POLICY")
        if theirs.getbool("HTTPCACHE_IGNORE_MISSING"):
            left_out.matters("HTTPCACHE_IGNORE_MISSING", "the setting HTTPCACHE_IGNORE_MISSING")
        if not path_of(theirs["HTTPCACHE_STORAGE"]).startswith(_CACHE):
            left_out.matters("HTTPCACHE_STORAGE", "the setting HTTPCACHE_STORAGE")
