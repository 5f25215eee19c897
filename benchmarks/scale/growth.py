"""Speed and memory of a whole crawl, and of one ten times its size."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from benchmarks.scale.command import FULL_SPEED, crawl
from benchmarks.scale.figures import Figure
from benchmarks.scale.sites import page_rate, serve


def measure(folder: Path, quick: bool) -> Iterator[Figure]:
    pages = 1000 if quick else 20_000
    # A small crawl on each side of the large one, so that a drift in speed mostly cancels.
    before = _crawl(folder / "before", pages)
    large_rate, large_peak = _crawl(folder / "large", 10 * pages)
    after = _crawl(folder / "after", pages)
    rate, peak = map(mean, zip(before, after, strict=True))
    row = f"{pages:,} pages, then {10 * pages:,}"
    yield Figure(
        f"{row}: speed",
        "at most 15% slower",
        f"{rate:,.0f}, then {large_rate:,.0f} pages/s ({large_rate / rate - 1:+.0%})",
        large_rate >= 0.85 * rate,
    )
    yield Figure(
        f"{row}: peak memory",
        "at most 25% more, and under 200 MB",
        f"{peak:.0f}, then {large_peak:.0f} MB ({large_peak / peak - 1:+.0%})",
        large_peak <= 1.25 * peak and large_peak < 200,
    )


def _crawl(folder: Path, pages: int) -> tuple[float, float]:
    folder.mkdir()
    with serve(folder, 1, pages) as sites:
        run = crawl(folder, *sites.seeds, *FULL_SPEED)
        return page_rate(sites.take_hits(), pages), run.peak_mb
