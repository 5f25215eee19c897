"""Which of a spider's requests go on to silkline's door, as Scrapy's engine would decide it."""

from collections.abc import Callable, Iterator
from typing import NoReturn

import scrapy
from silkline.errors import Skip
from silkline.rules import urls
from silkline.scrapy.crawler import Crawler
from silkline.scrapy.requests import Translator, awaited_requests
from silkline.spider import tally
from silkline.spider.hooks import Instead
from silkline.spider.request import Request
from silkline.spider.response import Response


class Admission:
    """Scrapy's offsite filter. `is_onsite` says whether a URL is within `allowed_domains`."""

    def __init__(
        self, crawler: Crawler, translator: Translator, is_onsite: Callable[[str], bool]
    ) -> None:
        self._crawler = crawler
        self._translator = translator
        self._is_onsite = is_onsite
        self._offsite_hosts: set[str] = set()  # that some request was allowed to go to

    def admit(
        self, request: scrapy.Request, response: Response | None = None, depth: int = 0
    ) -> Iterator[Request | Skip]:
        """Gives one at most."""
        plain = request.method == "GET" and not (request.dont_filter or request.body)
        is_rendered = request.meta.get("playwright")  # and so no duplicate of the page as served
        if plain and not is_rendered and response and response.is_queued(request.url):
            tally.count("duplicates")
        elif offsite := self.refused_url(request):
            yield Skip("not in allowed_domains", kind="scope", url=offsite)
        elif self._crawler.schedules(request):
            yield self._translator.outward(request, response.depth + 1 if response else depth)

    def instead(self, request: scrapy.Request, depth: int) -> NoReturn:
        """From within a hook, have a request take the place of the one in hand."""
        for each in self.admit(request, depth=depth):
            raise Instead(each) if isinstance(each, Request) else Skip(str(each), kind=each.kind)
        raise Skip("a handler of request_scheduled refused it")

    def refused_url(self, request: scrapy.Request) -> str | None:
        """Its URL, if that is offsite and it may not go there. If it may, its host is noted."""
        try:
            url = urls.resolve(request.url)
        except ValueError:
            return None
        if not urls.is_web(url) or self._is_onsite(url):
            return None
        if _may_go_offsite(request):
            self._offsite_hosts.add(urls.host_of(url))
            return None
        self._crawler.stats.inc_value("offsite/filtered")
        return url

    def allows_hostless(self, request: scrapy.Request) -> bool:
        """For a URL such as `data:`, which is in no domain."""
        return _may_go_offsite(request) or self._is_onsite("http://invalid/")

    def allows(self, url: str, home: str) -> bool:
        # A download that no page waits for is its own home, and yet is no seed.
        is_seed = url == home and awaited_requests.get() is None
        return is_seed or urls.host_of(url) in self._offsite_hosts or self._is_onsite(url)


def _may_go_offsite(request: scrapy.Request) -> bool:
    return bool(request.dont_filter or request.meta.get("allow_offsite"))
