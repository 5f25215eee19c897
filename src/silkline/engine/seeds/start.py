"""Feeds a spider's seeds to the store. One worker does this at a time.

A worker that takes over starts from the top and lets the seen-set drop what is already there.
Unlike a saved position, that loses nothing when the seeds come in another order.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterable, Iterator
from contextlib import aclosing
from functools import partial

from silkline.engine import records
from silkline.engine.batch import NextBatch
from silkline.engine.door import Door, Source
from silkline.errors import SilklineError, Skip, UsageError
from silkline.rules import counters, urls
from silkline.rules.item_log import identified
from silkline.spider import Spider, download, tally
from silkline.spider.callbacks import Dropped, Given, KeptItem, awaited, drain, each_of
from silkline.spider.items import is_item, missing_fields
from silkline.spider.request import Request
from silkline.store.protocol import HeldItem, Results, Store, Turn

log = logging.getLogger("silkline")
_BATCH = 1000
_BATCH_SECONDS = 0.05
_ENOUGH_PENDING = 5000
_POLL = 0.2


class StartSeeds:
    """Reads `start()` if this worker gets the `duty`, and otherwise waits for the one that did."""

    def __init__(
        self, spider: Spider, door: Door, batch: NextBatch, store: Store, duty: str
    ) -> None:
        self.done = False
        self.turn: Turn | None = None  # the latest, which the loop sets
        self._spider = spider
        self._door = door
        self._batch = batch
        self._store = store
        self._duty = duty
        self._is_lazy = False
        self._items_read = 0

    def has_room(self) -> bool:
        """Whether the crawl has use for seeds that are read as needed."""
        return bool(
            self.turn and self.turn.logged_in and self.turn.totals.pending < _ENOUGH_PENDING
        )

    async def run(self) -> None:
        while not self.done:
            duty = await self._store.claim(self._duty, output=False)
            if duty.done:
                self.done = True
            elif duty.mine:
                try:
                    await self._read()
                except SilklineError:
                    raise
                except Exception as error:
                    self._batch.halt(records.why_stopped("start", error))
                    return
                duty.done = True
                self.done = await self._store.save(duty)
            else:
                await asyncio.sleep(_POLL)
        self._batch.wake()

    async def _read(self) -> None:
        await self._flush()
        self._door.rewind_start()
        self._items_read = 0
        flushed = time.monotonic()
        found = await awaited(self._spider.start())
        # A list is read at once, so that no host waits behind another's share of it.
        self._is_lazy = isinstance(found, Iterator | AsyncIterable)
        if self._is_lazy:
            await self._flush()
        async with aclosing(each_of(found)) as seeds:
            async for seed in seeds:
                self._batch.add_seeds(await self._results_of(seed))
                if self._batch.seeds >= _BATCH or time.monotonic() - flushed > _BATCH_SECONDS:
                    await self._flush()
                    flushed = time.monotonic()
        await self._batch.stored()

    async def _results_of(self, seed: object) -> Results:
        results = Results()
        if isinstance(seed, Skip):
            log.warning("%s: %s", seed.url, seed)
            results.records.append(records.skip_record(seed, None))
        elif isinstance(seed, str | Request):
            self._door.admit(seed, Source.START, results)
        elif isinstance(seed, Dropped):
            self._items_read += 1
        elif is_item(seed):
            self._items_read += 1
            await drain(self._spider, seed, partial(self._take_item, results))
        else:
            raise UsageError(f"start() yields URLs, requests or items, not a {type(seed).__name__}")
        return results

    def _take_item(self, results: Results, given: Given) -> None:
        """It is known by its place, as what it holds may differ when `start()` is read again."""
        assert isinstance(given, KeptItem)
        if download.has_downloads(given.encoded):
            raise UsageError(
                "an item from start() cannot hold a download; yield it from a callback"
            )
        if required := self._spider.settings.required_fields:
            for name in missing_fields(given.encoded, required):
                tally.count(counters.MISSING + name)
        key = urls.fingerprint(f"item {self._items_read}", "SEED", self._duty.encode())
        results.held.append(HeldItem(identified([given.encoded], key), key))

    async def _flush(self) -> None:
        """Wait until the store has the seeds so far, and has use for more."""
        await self._batch.stored()
        while not (self.has_room() if self._is_lazy else self.turn and self.turn.logged_in):
            await self._batch.stored(hurry=False)
