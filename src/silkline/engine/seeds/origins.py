"""Which origins the spider's own seeds are on, for a worker that did not read them."""

import asyncio
import time

from silkline.engine.door import seed_origin_key
from silkline.engine.seeds.start import StartSeeds
from silkline.rules import urls
from silkline.rules.identity import Identity
from silkline.rules.job import Job
from silkline.store.protocol import Store

# A request from `on_open()` can be leased before `start()` has given a seed. The wait for that
# happens once and has an end, since `start()` may not.
_WAIT_FOR_START = 5.0
_POLL = 0.05


class SeedOrigins:
    """An added request gets `-H` and `--auth` only on such an origin, whichever worker sends it."""

    def __init__(self, store: Store, identity: Identity, start: StartSeeds) -> None:
        self._start = start
        self._store = store
        self._identity = identity
        self._wait_until: float | None = None

    async def look_up(self, job: Job) -> None:
        origin = urls.origin_of(job.seed)
        while self._identity.is_undecided(origin):
            is_read = self._start.done
            if await self._store.links(seed_origin_key(origin)):
                self._identity.meet_seed(origin)
                return
            self._wait_until = self._wait_until or time.monotonic() + _WAIT_FOR_START
            if is_read or time.monotonic() > self._wait_until:
                return
            await asyncio.sleep(_POLL)
