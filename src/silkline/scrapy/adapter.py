"""A silkline spider that stands in front of a Scrapy one."""

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any

from itemadapter import is_item
from scrapy.exceptions import CloseSpider, DontCloseSpider
from scrapy.settings import BaseSettings
from scrapy.utils.project import get_project_settings
from twisted.python.failure import Failure as TwistedFailure
from w3lib.url import canonicalize_url

import scrapy
from scrapy import signals
from silkline.errors import Skip, Stop, UsageError
from silkline.report import Report
from silkline.rules import urls
from silkline.scrapy import fleet, playwright, replies, stats
from silkline.scrapy.crawler import Crawler
from silkline.scrapy.pipelines import Pipelines
from silkline.scrapy.requests import Translator
from silkline.scrapy.settings import Mapped
from silkline.spider import Spider
from silkline.spider.callbacks import awaited, each_of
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
        self.crawler = crawler = Crawler(kind, layers, self._schedule, self._close)
        self.spider = crawler.spider = kind.from_crawler(crawler, **arguments)  # type: ignore[arg-type]
        self.name = self.spider.name
        mapped = Mapped(crawler)
        fleet.map_scrapy_redis(crawler, mapped)
        playwright.map_settings(crawler, mapped)
        self.settings, self.outputs = mapped.settings(), mapped.outputs
        self._mapped = mapped
        self._translator = Translator(crawler)
        self._pipelines = Pipelines(crawler, mapped.fields)
        self._offsite_hosts: set[str] = set()  # that requests were allowed to leave for
        self._reason: str | None = None

    @property
    def allowed_domains(self) -> Sequence[str]:  # type: ignore[override]
        """Read each time, as a spider may add to them while it runs."""
        return list(filter(None, getattr(self.spider, "allowed_domains", None) or ()))

    async def on_open(self) -> None:
        self.crawler.open(self.logger)
        self._mapped.name_the_rest()
        await self._pipelines.open()
        await self.crawler.send(signals.spider_opened)
        await self.crawler.send(signals.engine_started)

    async def start(self) -> AsyncIterator[Request | Skip]:
        try:
            async for found in each_of(self._start_method()()):
                if not isinstance(found, scrapy.Request):
                    raise UsageError("under silkline, start() yields requests only, not items")
                for request in self._admit(found, None):
                    yield request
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
        return [self._translator.outward(request, None) for request in made]

    async def parse(self, response: Response, **stored: Any) -> AsyncIterator[Any]:
        request = self._translator.inward(response.request, response)
        page = replies.response_for(request, response)
        if response.status in self.settings.retry_status and self._translator.may_retry(request):
            stats.count_giving_up(self.crawler.stats)
        results: Any
        if refresh := replies.meta_refresh(page, self.crawler.settings):
            results = refresh
        else:
            await self._received(page)
            callback = request.callback or self.spider._parse
            results = _called(callback, page, **request.cb_kwargs)
        async for each in self._outputs(results, page, response):
            yield each

    async def on_error(self, failure: Failure) -> AsyncIterator[Any]:
        stats.count_failure(self.crawler.stats, failure)
        if failure.kind == "callback":  # as in Scrapy, an errback does not hear of these
            return
        request = self._translator.inward(failure.request, failure.response, failure.attempts)
        if failure.exhausted and self._translator.may_retry(request):
            stats.count_giving_up(self.crawler.stats)
        page = replies.response_for(request, failure.response) if failure.response else None
        if page:
            await self._received(page)
        if request.errback:
            theirs = replies.failure_for(request, failure, page)
            async for each in self._outputs(
                _called(request.errback, theirs), page, failure.response
            ):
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
                elif is_item(found):
                    yield await self._pipelines.process(found, page)
                elif not isinstance(found, TwistedFailure):  # an errback may hand its own back
                    raise UsageError(f"a {type(found).__name__} is neither a request nor an item")
        except CloseSpider as closing:
            self._close(closing.reason)
        except Exception as error:
            await self.crawler.send(signals.spider_error, failure=TwistedFailure(), response=page)  # type: ignore[no-untyped-call]
            stats.keep_counts(error)
            raise

    def _admit(
        self, request: scrapy.Request, response: Response | None
    ) -> Iterator[Request | Skip]:
        plain = request.method == "GET" and not (request.dont_filter or request.body)
        is_rendered = request.meta.get("playwright")  # and so no duplicate of the page as served
        if plain and not is_rendered and response and response.is_queued(request.url):
            self.count("duplicates")
            return
        try:
            url = urls.resolve(request.url)
        except ValueError:
            url = ""
        if urls.is_web(url) and not super().allows(url, ""):
            if not (request.dont_filter or request.meta.get("allow_offsite")):
                self.crawler.stats.inc_value("offsite/filtered")
                yield Skip("not in allowed_domains", kind="scope", url=url)
                return
            self._offsite_hosts.add(urls.host_of(url))
        if self.crawler.schedules(request):
            yield self._translator.outward(request, response)

    def allows(self, url: str, home: str) -> bool:
        return url == home or urls.host_of(url) in self._offsite_hosts or super().allows(url, home)

    def fingerprint(self, url: str, method: str, body: bytes | None) -> bytes:
        # Scrapy's idea of one page, in which tracking parameters count.
        if "?" in url or "%" in url:
            url = canonicalize_url(url) + urls.route_of(url)
        return urls.fingerprint(url, method, body)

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
            self.crawler.close()
        for _, answer in answers:
            if isinstance(answer, Exception):
                raise answer


async def _called(method: Any, /, *arguments: Any, **named: Any) -> AsyncIterator[Any]:
    """What a callback gives. It is called only now, so that whatever it raises is caught alike."""
    result = await awaited(method(*arguments, **named))
    async for each in each_of([result] if is_item(result) else result):
        yield each
