"""Runs a project's spider middlewares, through Scrapy's own manager of them."""

import inspect
import warnings
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from itemadapter import is_item
from scrapy.core.spidermw import SpiderMiddlewareManager
from scrapy.exceptions import ScrapyDeprecationWarning
from scrapy.http import Response
from scrapy.spidermiddlewares.httperror import HttpError
from twisted.python.failure import Failure

import scrapy
from silkline.scrapy.components import stock_name
from silkline.scrapy.crawler import Crawler
from silkline.spider.callbacks import awaited, each_of


class _Statuses:
    """Has the place of `HttpErrorMiddleware`. silkline has already judged the status."""

    def __init__(self) -> None:
        self.refused: dict[Response, Exception] = {}

    def process_spider_input(self, response: Response) -> None:
        if error := self.refused.get(response):
            raise error

    def process_spider_exception(self, response: Response, exception: Exception) -> Any:
        return () if isinstance(exception, HttpError) else None


class SpiderMiddlewares:
    """With none but Scrapy's own, nothing is run: silkline does their work, and faster."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._statuses = _Statuses()
        self._manager: SpiderMiddlewareManager | None = None

    def open(self) -> None:
        crawler = self._crawler
        if not crawler.components.runs_spider_chain:
            return
        built = [
            self._statuses if stock_name(each) == "HttpError" else crawler.build(each)
            for each in crawler.components.spider
            if stock_name(each) != "MetaCopyDetection"
        ]
        for each in built:
            self._admit_older_style(each)
        with warnings.catch_warnings(action="ignore", category=ScrapyDeprecationWarning):
            self._manager = SpiderMiddlewareManager(*filter(None, built), crawler=crawler)  # type: ignore[arg-type]

    def _admit_older_style(self, middleware: Any) -> None:
        """Scrapy once took plain generators, and its template still has them in many projects."""
        spider = self._crawler.spider
        output = getattr(middleware, "process_spider_output", None)
        is_plain = output and not inspect.isasyncgenfunction(output)
        if output and is_plain and not hasattr(middleware, "process_spider_output_async"):
            more = {"spider": spider} if "spider" in inspect.signature(output).parameters else {}

            async def process_output(response: Response, result: Any) -> AsyncIterator[Any]:
                for each in output(response, await _gathered(result), **more) or ():
                    yield each

            middleware.process_spider_output_async = process_output
        start = getattr(middleware, "process_start_requests", None)
        if start and not hasattr(middleware, "process_start"):
            name = type(middleware).__name__
            self._crawler.left_out.harmless(f"{name}.process_start_requests, as in today's Scrapy")

    async def start(self, seeds: Any) -> Any:
        if not self._manager:
            return seeds
        seeds = each_of(seeds)
        for method in filter(None, self._manager.methods["process_start"]):
            seeds = await awaited(method(seeds))
        return seeds

    def of_callback(self, page: Response, request: scrapy.Request) -> AsyncIterator[Any]:
        return self._scraped(page, request) if self._manager else self._call(page, request)

    async def of_errback(self, failure: Any, page: Response | None) -> AsyncIterator[Any]:
        """As in Scrapy, a failure reaches the middlewares only if it is a status."""
        request = failure.request
        if self._manager and page is not None and isinstance(failure.value, HttpError):
            self._statuses.refused[page] = failure.value
            try:
                async for each in self._scraped(page, request):
                    yield each
            finally:
                del self._statuses.refused[page]
        elif request.errback:
            async for each in _called(request.errback, failure):
                yield each

    async def _scraped(self, page: Response, request: scrapy.Request) -> AsyncIterator[Any]:
        async def call(result: Response | Failure, request: scrapy.Request) -> Any:
            if isinstance(result, Response):
                return self._call(result, request)
            result.request = request  # type: ignore[attr-defined]
            if not request.errback:
                result.raiseException()
            return _called(request.errback, result)

        assert self._manager
        async for each in await self._manager.scrape_response_async(call, page, request):
            yield each

    def _call(self, page: Response, request: scrapy.Request) -> AsyncIterator[Any]:
        request = page.request or request
        return _called(request.callback or self._crawler.spider._parse, page, **request.cb_kwargs)


async def _called(
    method: Callable[..., Any], /, *arguments: Any, **named: Any
) -> AsyncIterator[Any]:
    """What a callback gives. It is called only now, so that whatever it raises is caught alike."""
    result = await awaited(method(*arguments, **named))
    async for each in each_of([result] if is_item(result) else result):
        yield each


async def _gathered(results: AsyncIterator[Any]) -> Iterator[Any]:
    return iter([each async for each in results])
