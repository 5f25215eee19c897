"""Feeds a spider's seeds to the store. One worker does this at a time.

A worker that takes over starts from the top and lets the seen-set drop what is already there.
Unlike a saved position, that loses nothing when the seeds come in another order.
"""

import asyncio
import logging
import time
import traceback
from collections.abc import AsyncIterable, Iterator
from contextlib import aclosing

from silkline.engine import jobs
from silkline.engine.jobs import Jobs
from silkline.engine.outbox import Outbox
from silkline.errors import SilklineError, Skip, Stop, UsageError
from silkline.rules import urls
from silkline.rules.identity import Identity
from silkline.spider import Spider
from silkline.spider.callbacks import awaited, each_of
from silkline.spider.request import Request
from silkline.store.protocol import Store, Turn

log = logging.getLogger("silkline")
_BATCH = 1000
_BATCH_SECONDS = 0.05
_ENOUGH_PENDING = 5000
_POLL = 0.2
_COUNTED_REPEATS = 200_000


class Seeder:
    def __init__(
        self,
        spider: Spider,
        jobs: Jobs,
        identity: Identity,
        outbox: Outbox,
        store: Store,
        duty: str,
    ) -> None:
        self.done = False
        self.turn: Turn | None = None
        self._spider = spider
        self._jobs = jobs
        self._identity = identity
        self._outbox = outbox
        self._store = store
        self._duty = duty
        self._repeats: dict[bytes, int] = {}
        self._lazy = False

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
                if not await self._feed():
                    return
                duty.done = True
                self.done = await self._store.save(duty)
            else:
                await asyncio.sleep(_POLL)
        self._outbox.wake()

    async def _feed(self) -> bool:
        await self._flush()
        self._repeats.clear()
        flushed = time.monotonic()
        try:
            found = await awaited(self._spider.start())
            # A list is read at once, so that no host waits behind another's share of it.
            self._lazy = isinstance(found, Iterator | AsyncIterable)
            if self._lazy:
                await self._flush()
            async with aclosing(each_of(found)) as seeds:
                position = 0
                async for seed in seeds:
                    self._add(seed, position := position + 1)
                    waiting = len(self._outbox.batch.seeds.entries)
                    if waiting >= _BATCH or time.monotonic() - flushed > _BATCH_SECONDS:
                        await self._flush()
                        flushed = time.monotonic()
        except SilklineError:
            raise
        except Stop as reason:
            return self._halt(str(reason))
        except Exception as error:
            log.error("start() raised an error", extra={"trace": traceback.format_exc()})
            return self._halt(f"start() raised {type(error).__name__}: {error}")
        await self._flush(last=True)
        return True

    def _halt(self, why: str) -> bool:
        self._outbox.batch.halt = why
        self._outbox.wake()
        return False

    def _add(self, seed: object, position: int) -> None:
        if isinstance(seed, Skip):
            log.warning("%s: %s", seed.url, seed)
            self._outbox.batch.seeds.records.append(jobs.skipped(seed, None))
            return
        if not isinstance(seed, str | Request):
            raise UsageError(f"start() yields URLs or requests, not a {type(seed).__name__}")
        job = self._jobs.seed(seed)
        self._identity.meet_seed(urls.origin_of(job.url))
        self._identity.name_host(urls.host_of(job.url))
        key = self._jobs.key(job)
        if isinstance(seed, Request) and seed.dont_filter:
            key = urls.fingerprint(self._occurrence(key, position), "SEED", key)
        self._outbox.batch.seeds.entries.append(jobs.entry(job, key))
        self._outbox.wake()

    def _occurrence(self, key: bytes, position: int) -> str:
        """Tells the repeats of an unfiltered seed apart, the same way on every reading."""
        if key not in self._repeats and len(self._repeats) >= _COUNTED_REPEATS:
            return f"at {position}"
        self._repeats[key] = self._repeats.get(key, 0) + 1
        return str(self._repeats[key])

    async def _flush(self, last: bool = False) -> None:
        """Wait until the store has the seeds so far, and has use for more."""
        await self._outbox.sent()
        while not (last or (self.has_room() if self._lazy else self.turn and self.turn.logged_in)):
            await self._outbox.sent(hurry=False)
