"""Crawls under faults, each on a store of its own."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import mkdtemp

from chaos.evidence import Evidence
from chaos.fleet import Fleet
from chaos.replicated import ReplicatedFleet
from chaos.schedule import REPLICATED, schedule
from support.mongo_server import MongoServer

# Those in one group are light enough to run side by side.
GROUPS = ("redis", "sqlite"), *((store,) for store in REPLICATED)


def run_together(
    stores: Sequence[str], seed: int, count: int, mean_gap: float, folder: Path
) -> list[Evidence]:
    """A crawl on each store, side by side. Their files stay in `folder`; their processes end."""
    with ExitStack() as stack, ThreadPoolExecutor(len(stores)) as threads:
        mongo = stack.enter_context(closing(MongoServer(Path(mkdtemp("mongo", dir=folder)))))
        fleets = [
            (ReplicatedFleet if store in REPLICATED else Fleet)(store, folder / store, mongo, stack)
            for store in stores
        ]
        schedules = [schedule(seed, count, store, mean_gap) for store in stores]
        try:
            return list(threads.map(Fleet.endure, fleets, schedules))
        finally:  # after Ctrl-C or one crawl's error, do not sit through the rest
            for fleet in fleets:
                fleet.abandoned = True
