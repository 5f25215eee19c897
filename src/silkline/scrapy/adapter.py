"""A silkline spider that stands in front of a Scrapy one."""

import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, cast
from urllib.request import getproxies

from scrapy.exceptions import CloseSpider, DontCloseSpider
from scrapy.settings import BaseSettings
from scrapy.utils.project import get_project_settings
from w3lib.url import canonicalize_url

import scrapy
from scrapy import signals
from silkline.errors import Stop, UsageError
from silkline.options.settings import Settings
from silkline.report import Report
from silkline.rules import urls
from silkline.scrapy import fleet, playwright, stats, unread_settings
from silkline.scrapy.admission import Admission
from silkline.scrapy.callbacks import Callbacks
from silkline.scrapy.crawler import Crawler
from silkline.scrapy.downloader import Downloader
from silkline.scrapy.engine import Engine
from silkline.scrapy.errands import Errands
from silkline.scrapy.pipelines import Pipelines
from silkline.scrapy.requests import Translator
from silkline.scrapy.settings import Mapped
from silkline.scrapy.spider_middlewares import SpiderMiddlewares
from silkline.spider import Spider
from silkline.spider.callbacks import Dropped, each_of
from silkline.spider.hooks import Outgoing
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
        self._arguments = arguments  # `Spider.definition` tells crawls apart by these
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
        self._translator = translator = Translator(crawler, mapped)
        self._admission = admission = Admission(
            crawler, translator, partial(super().allows, home="")
        )
        self._downloader = downloader = Downloader(crawler, translator, admission)
        self._errands = Errands(translator, admission, downloader)
        self._middlewares = SpiderMiddlewares(crawler)
        self._pipelines = Pipelines(crawler, mapped.feeds.fields)
        self._callbacks = Callbacks(
            crawler, translator, admission, downloader, self._middlewares, self._pipelines
        )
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
                    for request in self._admission.admit(found):
                        yield request
                else:  # a dropped item keeps its place, by which the later ones are known
                    yield await self._pipelines.process(found, None) or Dropped()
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

    def parse(self, response: Response, **stored: Any) -> AsyncIterator[Any]:
        return self._callbacks.call_back(response, self.settings)

    def on_error(self, failure: Failure) -> AsyncIterator[Any]:
        return self._callbacks.call_errback(failure)

    def allows(self, url: str, home: str) -> bool:
        return self._admission.allows(url, home)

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
        for each in self._admission.admit(request):
            if isinstance(each, Request):
                self.add_request(each)

    async def _download(self, request: scrapy.Request) -> scrapy.http.Response:
        return await self._errands.download(request, self._running().fetch)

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
