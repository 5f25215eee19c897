"""Takes the seeds that other programs push to a Redis key."""

import asyncio
from collections.abc import Callable

from silkline.engine import records
from silkline.engine.batch import NextBatch
from silkline.engine.door import Door, Source
from silkline.options.messages import without_password
from silkline.report import ListedRequest
from silkline.spider import Spider
from silkline.store.protocol import Results, Store, TakenSeed

_BATCH = 100
_POLL = 0.25


class RedisSeeds:
    """Seeds are only looked at here. The store removes each one as it queues it."""

    def __init__(
        self, spider: Spider, door: Door, batch: NextBatch, store: Store, key: str
    ) -> None:
        self.is_empty = False  # as of the last look; until then, the crawl is not idle
        self._spider = spider
        self._door = door
        self._batch = batch
        self._store = store
        self._key = key

    async def run(self, has_room: Callable[[], bool]) -> None:
        while True:
            seeds = []
            if has_room():
                seeds = await self._store.peek(self._key, _BATCH)
                self.is_empty = not seeds
            for seed in seeds:
                self._batch.take_from_redis(TakenSeed(self._key, seed, self._results_of(seed)))
            await (self._batch.stored() if seeds else asyncio.sleep(_POLL))

    def _results_of(self, seed: bytes) -> Results:
        results = Results()
        try:
            for request in self._spider.requests_from_seed(seed):
                self._door.admit(request, Source.REDIS, results)
        except Exception as error:  # left in Redis, it would stop every worker that came to it
            shown = without_password(seed.decode(errors="replace"))[:500]
            listed = ListedRequest(url=shown, kind="bad_seed", message=f"in {self._key}: {error}")
            return Results(records=[records.record(listed)])
        return results
