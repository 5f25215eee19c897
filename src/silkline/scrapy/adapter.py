"""A silkline spider that stands in front of a Scrapy one."""

import os
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NoReturn, cast
from urllib.request import getproxies

from itemadapter import is_item
from scrapy.exceptions import CloseSpider, DontCloseSpider
from scrapy.http.request import NO_CALLBACK
from scrapy.settings import BaseSettings
from scrapy.utils.project import get_project_settings
from twisted.python.failure import Failure as TwistedFailure
from w3lib.url import canonicalize_url

import scrapy
from scrapy import signals
from silkline.errors import Skip, Stop, UsageError
from silkline.options.settings import Settings
from silkline.report import Report
from silkline.rules import urls
from silkline.rules.redirects import STATUSES
from silkline.scrapy import fleet, media, playwright, replies, stats, unread_settings
from silkline.scrapy.crawler import Crawler
from silkline.scrapy.downloader import Downloader, carried_by
from silkline.scrapy.engine import Engine
from silkline.scrapy.pipelines import Pipelines
from silkline.scrapy.requests import Translator, awaited_requests
from silkline.scrapy.settings import Mapped
from silkline.scrapy.spider_middlewares import SpiderMiddlewares
from silkline.spider import Spider
from silkline.spider.callbacks import Dropped, each_of
from silkline.spider.hooks import Instead, Outgoing
from silkline.spider.request import Request
from silkline.spider.response import Failure, Response


def adapt(
    spider: type[scrapy.Spider], settings: Mapping[str, Any] | None = None, /, **arguments: Any
) -> "Adapter":
    """A Scrapy spider, ready for `silkline.crawl`.

    `settings` are Scrapy's, as from `-s`, on top of those of any project in or above this folder.
    `arguments` are the spider's, as in `adapt(Books, {"DEPTH_LIMIT": 2}, shelf="new")`.
    """
    layers = get_project_settings()
    layers.setdict(dict(settings or {}), priority="cmdline")
    spider.update_settings(layers)
    return Adapter(spider, layers, arguments)


class Adapter(Spider):
    """Made by `adapt`. `spider` is the Scrapy spider, and `crawler.stats` its statistics."""

    merge_redirects = True
    counts_every_attempt = True

    def __init__(
        self, kind: type[scrapy.Spider], layers: BaseSettings, arguments: dict[str, Any]
    ) -> None:
        self._arguments = arguments
        engine = Engine(self._schedule, self._download, self._close)
        self.crawler = crawler = Crawler(kind, layers, engine)
        self.spider = kind.from_crawler(crawler, **arguments)  # type: ignore[arg-type]
        crawler.take(self.spider)
        self.name = self.spider.name
        mapped = Mapped(crawler)
        fleet.map_scrapy_redis(crawler, mapped)
        playwright.map_settings(crawler, mapped)
        self.settings, self.outputs = mapped.settings(), mapped.outputs
        self._mapped = mapped
        self._translator = Translator(crawler, mapped)
        self._downloader = Downloader(crawler, self._translator, self._instead)
        self._middlewares = SpiderMiddlewares(crawler)
        self._pipelines = Pipelines(crawler, mapped.feeds.fields)
        self._offsite_hosts: set[str] = set()  # that requests were allowed to leave for
        self._reason: str | None = None
        self._undo = ExitStack()
        if crawler.has_own_fingerprinter:
            vars(self)["fingerprint_request"] = self._own_fingerprint

    @property
    def allowed_domains(self) -> Sequence[str]:  # type: ignore[override]
        """Read each time, as a spider may add to them while it runs."""
        if self.crawler.components.is_removed("Offsite"):
            return []
        return list(filter(None, getattr(self.spider, "allowed_domains", None) or ()))

    def vet_settings(self, settings: Settings) -> Settings:
        if settings.files:
            raise UsageError("a Scrapy project keeps its files by FILES_STORE or IMAGES_STORE")
        return settings

    def builder_for(self, path: str) -> Any:
        return self._mapped.feeds.builder_for(path)

    async def on_open(self) -> None:
        self._undo.callback(self.crawler.close)
        self.crawler.open(self.logger)
        # Scrapy reads this variable in either case, and libcurl in one.
        if "http_proxy" not in os.environ and (proxy := getproxies().get("http")):
            os.environ["http_proxy"] = proxy
            self._undo.callback(os.environ.pop, "http_proxy", None)
        unread_settings.name_them(self.crawler, self._mapped.honoured)
        self._downloader.open(self.settings)
        self._middlewares.open()
        await self._pipelines.open()
        await self.crawler.send(signals.spider_opened)
        await self.crawler.send(signals.engine_started)

    async def start(self) -> AsyncIterator[Any]:
        try:
            async for found in each_of(await self._middlewares.start(self._start_method()())):
                if isinstance(found, scrapy.Request):
                    for request in self._admit(found, None):
                        yield request
                else:  # a dropped item keeps its place, by which the later ones are known
                    yield await self._item(found, None) or Dropped()
        except CloseSpider as closing:
            self._reason = closing.reason
            raise Stop(f"the spider was closed: {closing.reason}") from None

    def _start_method(self) -> Any:
        """`start`, unless the older `start_requests` is defined further down."""
        for kind in type(self.spider).__mro__:
            if "start" in vars(kind) and not fleet.is_scrapy_redis(kind):
                break
            if "start_requests" in vars(kind) and not fleet.is_scrapy_redis(kind):
                return self.spider.start_requests  # type: ignore[attr-defined]
        return self.spider.start

    def requests_from_seed(self, seed: bytes) -> list[Request]:
        made = fleet.requests_from_seed(self.spider, seed)
        return [self._translator.outward(request) for request in made]

    def has_hooks(self) -> bool:
        return self._downloader.is_needed

    async def before_send(self, request: Request) -> Response | None:
        return await self._downloader.before_send(cast(Outgoing, request))

    async def after_reply(self, response: Response) -> Response | None:
        return await self._downloader.after_reply(response)

    async def after_fault(self, failure: Failure) -> Response | None:
        return await self._downloader.after_fault(failure)

    def _instead(self, request: scrapy.Request, depth: int) -> NoReturn:
        for each in self._admit(request, None, depth):
            raise Instead(each) if isinstance(each, Request) else Skip(str(each), kind=each.kind)
        raise Skip("a handler of request_scheduled refused it")

    async def _download(self, request: scrapy.Request) -> scrapy.http.Response:
        """`crawler.engine.download_async`."""
        self._leaves_for(request)
        outer = awaited_requests.set([])
        try:
            ours = self._translator.outward(request.replace(callback=NO_CALLBACK))
            # Any status is an answer, but one that brings no file is to be listed as well.
            is_named = isinstance(ours.accept_status, frozenset)
            stays_at = {each for each in ours.accept_status or () if is_named and each in STATUSES}
            ours.follow_redirects &= not stays_at
            ours.accept_status = frozenset() if media.is_downloading.get() else "all"
            result = await self._running().fetch(ours)
            if isinstance(result, Response):
                page = self._page_of(result)
            elif result.kind == "http" and result.response:
                page = self._page_of(result.response)
            else:
                carried = carried_by(result.sent)
                raise (carried and carried.error) or result.error or replies.error_for(result)
        finally:
            awaited_requests.reset(outer)
        await self._received(page)
        return page

    def _page_of(self, response: Response) -> scrapy.http.Response:
        if (carried := carried_by(response.sent)) and carried.page:
            carried.page.request = carried.page.request or carried.request
            return carried.page
        return replies.response_for(self._translator.inward(response.request, response), response)

    async def parse(self, response: Response, **stored: Any) -> AsyncIterator[Any]:
        page = self._page_of(response)
        request = cast(scrapy.Request, page.request)
        is_retried = response.status in self.settings.retry_status
        if is_retried and self._translator.options.may_retry(request):
            stats.count_giving_up(self.crawler.stats)
        results: Any
        if refresh := replies.meta_refresh(page, self.crawler):
            results = refresh
        else:
            await self._received(page)
            results = self._middlewares.of_callback(page, request)
        async for each in self._outputs(results, page, response):
            yield each

    async def on_error(self, failure: Failure) -> AsyncIterator[Any]:
        carried = carried_by(failure.sent)
        error = carried.error if carried else None
        stats.count_failure(self.crawler.stats, failure, is_the_spiders=not error)
        if failure.kind == "callback" and not error:  # as in Scrapy, no errback hears of these
            return
        page = self._page_of(failure.response) if failure.response and not error else None
        request = (page and page.request) or (carried and carried.request)
        request = request or self._translator.inward(failure.request, None, failure.attempts)
        if failure.exhausted and self._translator.options.may_retry(request):
            stats.count_giving_up(self.crawler.stats)
        if page:
            await self._received(page)
        theirs = replies.failure_for(request, error or replies.error_for(failure, page))
        results = self._middlewares.of_errback(theirs, page)
        async for each in self._outputs(results, page, failure.response):
            yield each

    async def _received(self, page: scrapy.http.Response) -> None:
        self.crawler.stats.inc_value("response_received_count")
        await self.crawler.send(signals.response_downloaded, response=page, request=page.request)
        await self.crawler.send(signals.response_received, response=page, request=page.request)

    async def _outputs(
        self, results: Any, page: scrapy.http.Response | None, response: Response | None
    ) -> AsyncIterator[Any]:
        try:
            async for found in each_of(results):
                if isinstance(found, scrapy.Request):
                    for request in self._admit(found, response):
                        yield request
                elif not isinstance(found, TwistedFailure):  # an errback may hand its own back
                    yield await self._item(found, page)
        except CloseSpider as closing:
            self._close(closing.reason)
        except Exception as error:
            await self.crawler.send(signals.spider_error, failure=TwistedFailure(), response=page)  # type: ignore[no-untyped-call]
            stats.keep_counts(error)
            raise

    async def _item(self, found: Any, page: scrapy.http.Response | None) -> dict[str, Any] | None:
        if not is_item(found):
            raise UsageError(f"a {type(found).__name__} is neither a request nor an item")
        return await self._pipelines.process(found, page)

    def _admit(
        self, request: scrapy.Request, response: Response | None, depth: int = 0
    ) -> Iterator[Request | Skip]:
        plain = request.method == "GET" and not (request.dont_filter or request.body)
        is_rendered = request.meta.get("playwright")  # and so no duplicate of the page as served
        if plain and not is_rendered and response and response.is_queued(request.url):
            self.count("duplicates")
        elif offsite := self._leaves_for(request):
            yield Skip("not in allowed_domains", kind="scope", url=offsite)
        elif self.crawler.schedules(request):
            yield self._translator.outward(request, response.depth + 1 if response else depth)

    def _leaves_for(self, request: scrapy.Request) -> str | None:
        """Its URL, if that is offsite and the request has no leave to be."""
        try:
            url = urls.resolve(request.url)
        except ValueError:
            return None
        if not urls.is_web(url) or super().allows(url, ""):
            return None
        if request.dont_filter or request.meta.get("allow_offsite"):
            self._offsite_hosts.add(urls.host_of(url))
            return None
        self.crawler.stats.inc_value("offsite/filtered")
        return url

    def allows(self, url: str, home: str) -> bool:
        return url == home or urls.host_of(url) in self._offsite_hosts or super().allows(url, home)

    def fingerprint(self, url: str, method: str, body: bytes | None) -> bytes:
        # Scrapy's idea of one page, in which tracking parameters count.
        if "?" in url or "%" in url:
            url = canonicalize_url(url) + urls.route_of(url)
        return urls.fingerprint(url, method, body)

    def _own_fingerprint(self, request: Outgoing) -> bytes:
        return bytes(
            self.crawler.request_fingerprinter.fingerprint(
                self._translator.inward(request, request)
            )
        )

    def on_attempt(self, counters: dict[str, int]) -> None:
        stats.add_scrapy_names(self.crawler.stats, counters)

    async def on_idle(self) -> bool:
        answers = await self.crawler.send(
            signals.spider_idle, dont_log=(DontCloseSpider, CloseSpider)
        )
        for _, answer in answers:
            if isinstance(answer, CloseSpider):
                self._reason = answer.reason
        return any(isinstance(answer, DontCloseSpider) for _, answer in answers)

    def _schedule(self, request: scrapy.Request) -> None:
        for each in self._admit(request, None):
            if isinstance(each, Request):
                self.add_request(each)

    def _close(self, reason: str) -> None:
        self._reason = self._reason or reason
        if reason.startswith("closespider_") and reason != "closespider_errorcount":
            self.stop_crawl(reason.upper(), at_limit=True)
        else:
            self.stop_crawl(f"the spider was closed: {reason}")

    async def on_close(self, report: Report) -> None:
        reason = self._reason or stats.finish_reason(report)
        try:
            await self._pipelines.close()
        finally:
            stats.finish(self.crawler.stats, report, reason)
            answers = await self.crawler.send(signals.spider_closed, reason=reason)
            await self.crawler.send(signals.engine_stopped)
            self._undo.close()
        for _, answer in answers:
            if isinstance(answer, Exception):
                raise answer
