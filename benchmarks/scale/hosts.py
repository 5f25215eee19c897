"""Thousands of hosts at the default pace, with fewer open files than hosts."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from benchmarks.scale.command import crawl, status
from benchmarks.scale.figures import Figure
from benchmarks.scale.sites import Hit, page_rate, serve

_DELAY = 0.25
_OPEN_FILES = 1024
_SATURATED = 0.95


def measure(folder: Path, quick: bool) -> Iterator[Figure]:
    hosts, pages = (200, 10) if quick else (2000, 20)
    with serve(folder, hosts, pages, latency=0.1) as sites:
        (folder / "seeds.txt").write_text("\n".join(sites.seeds))
        run = crawl(folder, "--seeds", "seeds.txt", "--concurrency", "1000", open_files=_OPEN_FILES)
        hits = sites.take_hits()
    row = f"{hosts:,} hosts, 100 ms replies"
    rate, share = page_rate(hits, hosts * pages), run.cpu_share(hits[0].time, hits[-1].time)
    yield Figure(
        f"{row}: speed",
        "1,500 pages/s, or the CPU's limit",
        f"{rate:,.0f} pages/s on {share:.0%} of a core, {run.peak_mb:.0f} MB",
        rate >= 1500 or share >= _SATURATED,
    )
    gaps = _gaps(hits)
    short = sum(gap < _DELAY for gap in gaps)
    yield Figure(
        f"{row}: pace",
        f"no gap under {_DELAY * 1000:.0f} ms at any host",
        f"smallest {min(gaps) * 1000:.1f} ms; {short:,} of {len(gaps):,} under",
        not short,
    )
    counters = status(folder)[1]["counters"]
    errors = [
        f"{name} {count:,}"
        for name, count in counters.items()
        if name.startswith(("error/", "failed/", "retry/", "log/error"))
    ]
    yield Figure(
        f"{row}: errors",
        f"none with {_OPEN_FILES:,} open files",
        ", ".join(errors) or "none",
        not errors,
    )


def _gaps(hits: list[Hit]) -> list[float]:
    arrivals = defaultdict(list)
    for hit in hits:
        arrivals[hit.host].append(hit.time)
    return [later - earlier for times in arrivals.values() for earlier, later in pairwise(times)]
