"""Hands a page to its callback or a failure to its errback, and sorts out what they give."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any, cast

from scrapy.exceptions import CloseSpider
from scrapy.http import Response as Page
from twisted.python.failure import Failure as TwistedFailure

import scrapy
from scrapy import signals
from silkline.options.settings import Settings
from silkline.scrapy import replies, stats
from silkline.scrapy.admission import Admission
from silkline.scrapy.crawler import Crawler
from silkline.scrapy.downloader import Downloader, carried_by
from silkline.scrapy.pipelines import Pipelines
from silkline.scrapy.requests import Translator
from silkline.scrapy.spider_middlewares import SpiderMiddlewares
from silkline.spider.callbacks import each_of
from silkline.spider.response import Failure, Response


@dataclass(frozen=True)
class Callbacks:
    """What it yields is silkline's: requests, skips, and items that have passed the pipelines."""

    crawler: Crawler
    translator: Translator
    admission: Admission
    downloader: Downloader
    middlewares: SpiderMiddlewares
    pipelines: Pipelines

    async def call_back(self, response: Response, settings: Settings) -> AsyncIterator[Any]:
        page = self.downloader.page_of(response)
        request = cast(scrapy.Request, page.request)
        if response.status in settings.retry_status and self.translator.options.may_retry(request):
            stats.count_giving_up(self.crawler.stats)
        results: Any
        if refresh := replies.meta_refresh(page, self.crawler):
            results = refresh
        else:
            await self.downloader.announce(page)
            results = self.middlewares.of_callback(page, request)
        async for each in self._outputs(results, page, response):
            yield each

    async def call_errback(self, failure: Failure) -> AsyncIterator[Any]:
        carried = carried_by(failure.sent)
        error = carried.error if carried else None
        stats.count_failure(self.crawler.stats, failure, is_the_spiders=not error)
        is_dropped = failure.kind == "scope" or (carried and carried.is_replaced)
        if is_dropped or (failure.kind == "callback" and not error):
            return  # as in Scrapy, no errback hears of these
        page = self.downloader.page_of(failure.response) if failure.response and not error else None
        request = (page and page.request) or (carried and carried.request)
        request = request or self.translator.inward(failure.request, None, failure.attempts)
        if failure.exhausted and self.translator.options.may_retry(request):
            stats.count_giving_up(self.crawler.stats)
        if page:
            await self.downloader.announce(page)
        theirs = replies.failure_for(request, error or replies.error_for(failure, page))
        results = self.middlewares.of_errback(theirs, page)
        async for each in self._outputs(results, page, failure.response):
            yield each

    async def _outputs(
        self, results: Any, page: Page | None, response: Response | None
    ) -> AsyncIterator[Any]:
        try:
            async for found in each_of(results):
                if isinstance(found, scrapy.Request):
                    for request in self.admission.admit(found, response):
                        yield request
                elif not isinstance(found, TwistedFailure):  # an errback may hand its own back
                    yield await self.pipelines.process(found, page)
        except CloseSpider as closing:
            self.crawler.engine.close_spider(reason=closing.reason)
        except Exception as error:
            await self.crawler.send(signals.spider_error, failure=TwistedFailure(), response=page)  # type: ignore[no-untyped-call]
            stats.keep_counts(error)
            raise
