"""Queue millions of URLs in a crawl that the command began.

They go through the real store's `settle`, as the entries that links on a seed would become. Only
the fetching and parsing that would find them is left out.
"""

import asyncio
import time
from operator import attrgetter
from pathlib import Path

from benchmarks.errors import BenchmarkError
from benchmarks.scale.command import STATE
from silkline.rules import urls
from silkline.rules.job import Job, encode_job
from silkline.store.protocol import Batch, Entry, Results
from silkline.store.sqlite import SqliteStore

_BATCH = 1_000_000
_PATIENCE = 600


def queue(folder: Path, origins: list[str], section: str, count: int) -> None:
    """Share `count` pages under /`section`/ evenly among the origins."""
    asyncio.run(_queue(folder / STATE, origins, section, count))


async def _queue(state: Path, origins: list[str], section: str, count: int) -> None:
    sites = [(origin, urls.host_of(f"{origin}/"), f"{origin}/0") for origin in origins]
    deadline = time.monotonic() + _PATIENCE
    store = SqliteStore(state)
    try:
        for first in range(0, count, _BATCH):
            if time.monotonic() > deadline:
                raise BenchmarkError(f"only {first:,} URLs were queued in {_PATIENCE} s")
            entries = []
            for number in range(first, min(first + _BATCH, count)):
                origin, host, seed = sites[number % len(sites)]
                url = f"{origin}/{section}/{number // len(sites)}"
                payload = encode_job(Job(url, seed, referrer=seed))
                entries.append(Entry(urls.fingerprint(url), origin, host, payload, depth=1))
            # In this order a batch writes each page of the seen-set once.
            entries.sort(key=attrgetter("key"))
            await store.settle(Batch(seeds=Results(entries=entries)))
    finally:
        await store.close()
