"""The CPU time of a worker that is waiting out a delay."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.errors import BenchmarkError
from benchmarks.scale.command import STATE, crawl
from benchmarks.scale.figures import Figure
from benchmarks.scale.sites import serve
from benchmarks.servers import fresh_redis


def measure(folder: Path, quick: bool) -> Iterator[Figure]:
    pace = ("--delay", "60", "--max-time", "4" if quick else "12")
    with serve(folder, 1, 100) as sites, fresh_redis() as redis:
        for name, state in ("SQLite", STATE), ("Redis", redis):
            run = crawl(folder / name, *sites.seeds, *pace, state=state)
            first, *later = sites.take_hits()
            if later:
                raise BenchmarkError(f"the worker on {name} did not wait")
            # Without its start and its exit.
            share = run.cpu_share(first.time + 0.5, run.started + run.seconds - 1)
            row = f"A worker waiting out a delay, on {name}"
            yield Figure(row, "under 2% of a core", f"{share:.1%}", share < 0.02)
