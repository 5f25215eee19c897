"""What a Scrapy project sees as `crawler.engine`."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro

import scrapy


class Engine:
    """It can schedule or download a request, pause this worker's, and close the spider."""

    def __init__(
        self,
        crawl: Callable[[scrapy.Request], None],
        download: Callable[[scrapy.Request], Awaitable[Response]],
        close: Callable[[str], None],
    ) -> None:
        self.crawl = crawl
        self.download_async = download
        self.unpaused = asyncio.Event()
        self.unpaused.set()
        self._close = close

    def download(self, request: scrapy.Request) -> Any:
        return deferred_from_coro(self.download_async(request))

    @property
    def paused(self) -> bool:
        return not self.unpaused.is_set()

    def pause(self) -> None:
        self.unpaused.clear()

    def unpause(self) -> None:
        self.unpaused.set()

    def close_spider(self, spider: object = None, reason: str = "cancelled") -> None:
        self._close(reason)

    def close_spider_async(self, *, reason: str = "cancelled") -> Any:
        self._close(reason)  # now, and not only once something awaits it
        return _nothing()

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"crawler.engine.{name} is not available under silkline")


async def _nothing() -> None:
    pass
