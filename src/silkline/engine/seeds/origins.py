"""Which origins the spider's own seeds are on, for a worker that did not read them."""

import asyncio
import time

from silkline.engine.door import seed_origin_key
from silkline.rules import urls
from silkline.rules.identity import Identity
from silkline.rules.job import Job
from silkline.store.protocol import Store

_HEAD_START = 0.8  # for `start()`, since a request from `on_open()` can be leased before it is read
_POLL = 0.05


class SeedOrigins:
    """An added request gets `-H` and `--auth` only on such an origin, whichever worker sends it."""

    def __init__(self, store: Store, identity: Identity) -> None:
        self._store = store
        self._identity = identity
        self._wait_until: float | None = None

    async def look_up(self, job: Job) -> None:
        origin = urls.origin_of(job.seed)
        while self._identity.is_undecided(origin):
            if await self._store.links(seed_origin_key(origin)):
                self._identity.meet_seed(origin)
                return
            self._wait_until = self._wait_until or time.monotonic() + _HEAD_START
            if time.monotonic() > self._wait_until:
                return
            await asyncio.sleep(_POLL)
