"""What an update of a large `.sqlite` output costs, beside a full build. `search.py` runs it.

The site is copies of crawled manuals under other host names. Each night all its pages come in a
new order, with a new `fetched_at` and `depth`, and one in a hundred has changed.
"""

import dataclasses
import itertools
import random
import sqlite3
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import msgspec

from benchmarks.errors import BenchmarkError
from silkline import Hit, search
from silkline.outputs.choice import open_sinks
from silkline.outputs.protocol import Place
from silkline.rules.item_log import item_of, outline_of, with_outline

NIGHTS = 5
CHANGED = 0.01  # of the pages; a tenth of these are removed, a tenth added and the rest edited
BATCH = 500


class Cost(NamedTuple):
    """In seconds. On a busy machine, the CPU's are the steadier."""

    clock: float
    cpu: float


class Copies:
    """The site. A page is a number, which says what it is a copy of."""

    def __init__(self, sources: list[Path], count: int) -> None:
        self._originals = [entry for source in sources for entry in _log(source)]
        self._unused = itertools.count(count)
        self._edits = dict.fromkeys(range(count), 0)  # how often each page has been edited
        self._night = 0
        self._random = random.Random(0)

    def change(self) -> None:
        self._night += 1
        count = round(len(self._edits) * CHANGED)
        chosen = self._random.sample(list(self._edits), count - count // 10)
        for page in chosen[: count // 10]:
            del self._edits[page]
            self._edits[next(self._unused)] = 0
        for page in chosen[count // 10 :]:
            self._edits[page] += 1

    def crawl(self) -> Iterator[bytes]:
        chance = random.Random(self._night)
        for page in chance.sample(list(self._edits), len(self._edits)):
            copy, original = divmod(page, len(self._originals))
            entry = self._originals[original].replace(b"//127.0.0.1:", b"//copy-%d.test:" % copy)
            item, outline = map(msgspec.json.decode, (item_of(entry), outline_of(entry)))
            item["fetched_at"] = f"2030-01-{self._night + 1:02}T00:00:{chance.randrange(60):02}Z"
            item["depth"] = chance.randrange(5)
            if edits := self._edits[page]:
                item["text"] += f"\nRevision {edits} of page {page}."
                for link in outline.get("links", [])[::10]:
                    link[1] += f" {edits}"
            yield with_outline(msgspec.json.encode(item), msgspec.json.encode(outline))


def _log(path: Path) -> Iterator[bytes]:
    """A crawl's items with their outlines, which only its state has."""
    with closing(sqlite3.connect(path.with_suffix(".db"))) as db:
        yield from (line for (line,) in db.execute("SELECT data FROM items ORDER BY id"))


def stop(entries: Iterator[bytes], path: Path) -> Cost:
    """Give a run's items to the output, and time all that it does when the crawl stops."""
    (sink,) = open_sinks([path], str(path.with_name("state.db")), "bench", overwrite=True)
    position = sink.open("run", Place(0)).position
    while batch := list(itertools.islice(entries, BATCH)):
        sink.write(position, batch)
        position += len(batch)
    clock, cpu = time.perf_counter(), time.process_time()
    sink.seal(publish=True)
    took = Cost(time.perf_counter() - clock, time.process_time() - cpu)
    sink.close()
    sink.release(finished=True)
    return took


def _hits(path: Path, query: str) -> list[Hit]:
    return [dataclasses.replace(hit, row=0) for hit in search(path, query)]


def run(sources: list[Path], count: int, folder: Path, queries: list[str]) -> tuple[Path, Path]:
    """Returns the last night's index twice: as built in full, and as updated."""
    site, built, updated = Copies(sources, count), folder / "built.sqlite", folder / "large.sqlite"
    builds, updates = [stop(site.crawl(), updated)], []
    for _ in range(NIGHTS):
        site.change()
        updates.append(stop(site.crawl(), updated))
    builds.append(stop(site.crawl(), built))
    megabytes = [f"{path.stat().st_size / 1e6:,.0f} MB" for path in (built, updated)]
    print(f"\n{count:,} pages: {megabytes[0]} as built, {megabytes[1]} after {NIGHTS} updates\n")
    print("| Seconds | Full builds | Updates | Of the quicker build: median | Slowest |")
    print("|---|--:|--:|--:|--:|")
    for kind in Cost._fields:
        full, quick = ([getattr(cost, kind) for cost in costs] for costs in (builds, updates))
        times = [", ".join(f"{each:.1f}" for each in column) for column in (full, quick)]
        shares = [f"{pick(quick) / min(full):.1%}" for pick in (statistics.median, max)]
        print(f"| {' | '.join([kind, *times, *shares])} |")
    if wrong := [query for query in queries if _hits(built, query) != _hits(updated, query)]:
        raise BenchmarkError(f"the updated index ranks these unlike a full build: {wrong}")
    print(f"\nBoth give the same hits, order and scores for {len(queries)} queries.")
    return built, updated
