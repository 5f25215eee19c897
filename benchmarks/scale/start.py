"""How soon the command answers, and how soon a new crawl's first request arrives."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.scale.command import crawl, silkline
from benchmarks.scale.figures import Figure
from benchmarks.scale.sites import serve


def measure(folder: Path, quick: bool) -> Iterator[Figure]:
    helps, requests = [], []
    with serve(folder, 1, 1) as sites:
        for number in range(3 if quick else 9):
            helps.append(silkline(folder, "--help").seconds)
            run = crawl(folder / str(number), *sites.seeds)
            requests.append(sites.take_hits()[0].time - run.started)
    for row, target, times in ("`silkline --help`", 0.3, helps), ("First request", 0.5, requests):
        measured = f"{median(times):.2f} s ({min(times):.2f}-{max(times):.2f})"
        yield Figure(row, f"under {target} s", measured, median(times) < target)
