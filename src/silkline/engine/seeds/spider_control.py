"""What a spider may ask of its crawl from outside a callback's yield."""

import asyncio
from typing import Any

from silkline.engine import records
from silkline.engine.batch import NextBatch
from silkline.engine.door import Door, Source
from silkline.engine.visit.errands import Errands
from silkline.errors import UsageError
from silkline.spider import Spider
from silkline.spider.callbacks import awaited
from silkline.spider.request import Request
from silkline.spider.response import Failure, Response
from silkline.store.protocol import Results, Shelf, Store


class SpiderControl:
    """The engine's side of a spider's `RunningCrawl`, and of its `on_open` and `on_idle`."""

    def __init__(
        self, spider: Spider, door: Door, errands: Errands, batch: NextBatch, store: Store
    ) -> None:
        self.engine_task: asyncio.Task[Any] | None = None  # which must not wait for itself
        self.limit: str | None = None  # the spider's reason for this worker alone to stop
        self._spider = spider
        self._door = door
        self._errands = errands
        self._batch = batch
        self._store = store
        self._idled_at: int | None = None

    def add_request(self, request: Request) -> None:
        if not isinstance(request, Request):
            raise UsageError(f"add_request() takes a Request, not a {type(request).__name__}")
        self._door.admit(request, Source.ADD_REQUEST, results := Results())
        self._batch.add_seeds(results)

    def stop_crawl(self, reason: str, at_limit: bool) -> None:
        if at_limit:
            self.limit = self.limit or reason
            self._batch.wake()
        else:
            self._batch.halt(reason)

    async def fetch(self, request: Request) -> Response | Failure:
        if self.engine_task is asyncio.current_task():
            raise UsageError("no request can be waited for while the crawl is idle or has ended")
        return await self._errands.fetch(request)

    async def reserve(self, key: bytes, value: str, take: bool) -> str:
        """The first value that any worker has given a key in this run. Without `take`, only ask."""
        return (await self._store.reserve(key, value.encode(), limit=None if take else 0)).decode()

    async def remembered(self, key: bytes) -> str:
        """The value of a `Remembered` that a callback gave, in this run or an earlier one."""
        return (await self._store.recall(Shelf.PAGES, [key]))[0].decode()

    async def open(self) -> str | None:
        """Returns what went wrong with `on_open`, if anything."""
        try:
            await awaited(self._spider.on_open())
        except Exception as error:
            return records.why_stopped("on_open", error)
        return None

    async def has_more(self, ended: int) -> bool:
        """Ask the spider, once each time that the queue empties, or for as long as it says to."""
        if ended != self._idled_at:
            try:
                if await awaited(self._spider.on_idle()):
                    return True
            except Exception as error:
                self._batch.halt(records.why_stopped("on_idle", error))
            self._idled_at = ended
        return self._batch.affects_the_verdict
