"""Resuming and reading a SQLite state with ten million URLs queued.

The file has just been written, so the system's page cache is warm.
"""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.errors import BenchmarkError
from benchmarks.scale import backlog
from benchmarks.scale.command import FULL_SPEED, STATE, crawl, silkline, status
from benchmarks.scale.figures import Figure
from benchmarks.scale.sites import page_rate, serve

_HOSTS = 100


def measure(folder: Path, quick: bool) -> Iterator[Figure]:
    count, pages = (50_000, 2000) if quick else (10_000_000, 30_000)
    # The sites are larger than the queue, so that the resumed crawl goes on adding to it.
    with serve(folder, _HOSTS, count) as sites:
        crawl(folder, *sites.seeds, "--max-pages", "1")
        backlog.queue(folder, sites.origins, "queued", count)
        size = (folder / STATE).stat().st_size
        sites.take_hits()
        run = crawl(folder, *sites.seeds, *FULL_SPEED, "--max-pages", str(pages))
        hits = sites.take_hits()
    as_json, standing = status(folder)
    if standing["pending"] < count - pages:
        raise BenchmarkError(f"only {standing['pending']:,} URLs are queued")
    as_text = silkline(folder, "status", "--state", STATE)
    row = f"{count:,} URLs queued in SQLite"
    yield Figure(
        f"{row}: peak memory",
        "under 250 MB",
        f"{run.peak_mb:.0f} MB over {pages:,} pages at {page_rate(hits):,.0f} pages/s;"
        f" the file is {size / 1e6:,.0f} MB",
        run.peak_mb < 250,
    )
    for name, seconds in (
        ("resume, to the first request", hits[0].time - run.started),
        ("`status`", max(as_json.seconds, as_text.seconds)),
    ):
        yield Figure(f"{row}: {name}", "under 2 s", f"{seconds:.2f} s", seconds < 2)
