"""What `--incremental`, `--max-age` and `--changes` save and cost, on loopback. Needs Linux."""

import argparse
import json
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import redis

from benchmarks.errors import BenchmarkError
from benchmarks.manuals import POSTGRESQL
from benchmarks.scale.command import FULL_SPEED, STATE, Run, silkline
from benchmarks.scale.figures import Figure, gather, table
from benchmarks.servers import Site, fresh_redis, nginx

_FEED = "changes.jsonl"
_PATIENCE = 600  # the manual takes five minutes at the default pace
_EDITED, _ADDED, _DELETED, _BROKEN = (
    "tutorial-join.html",
    "new.html",
    "sql-abort.html",
    "contrib.html",
)
_SHOP = """
import os
from silkline import Spider

class Shop(Spider):
    def start(self):
        return (f"{os.environ['SHOP']}{n}" for n in range(int(os.environ["ITEMS"]) // 500))

    def parse(self, response):
        first = int(response.url.rpartition("/")[2]) * 500
        for sku in range(first, first + 500):
            price = int(os.environ["NIGHT"]) if sku % 100 == 0 else 1
            yield {"sku": sku, "name": f"Product number {sku}", "price": price}
"""


@contextmanager
def _manual(folder: Path) -> Iterator[tuple[Site, Path]]:
    """A copy of PostgreSQL's manual. A page answers 500 while a file `PAGE.broken` is beside it."""
    if not POSTGRESQL.is_dir():
        raise BenchmarkError("the PostgreSQL manual is missing; run scripts/install-servers")
    pages = Path(shutil.copytree(POSTGRESQL, folder / "manual"))
    with nginx(f"root {pages}; if (-f $request_filename.broken) {{ return 500; }}") as site:
        yield site, pages


def _edit(pages: Path, text: str) -> None:
    path = pages / _EDITED
    path.write_text(path.read_text().replace("Thus far,", f"Thus far, {text}"))


def _crawl(folder: Path, site: Site, *options: str) -> Run:
    return silkline(
        folder, "crawl", f"{site.url}index.html", "-o", "pages.jsonl", *options, patience=_PATIENCE
    )


def _lines(folder: Path) -> list[str]:
    with (folder / _FEED).open() as feed:
        return sorted(json.loads(line)["change"] for line in feed)


def moved(folder: Path) -> Iterator[Figure]:
    options = *FULL_SPEED, "--backoff=0.01", "--incremental", "--changes", _FEED
    with _manual(folder) as (site, pages):
        _crawl(folder, site, *options)
        first = sum(int(hit.size) for hit in site.take_hits())
        _edit(pages, f'see <a href="{_ADDED}">this</a>,')
        (pages / _ADDED).write_text("<title>New</title><p>A new page.")
        (pages / _DELETED).unlink()
        (pages / f"{_BROKEN}.broken").touch()
        _crawl(folder, site, *options)
        second = sum(int(hit.size) for hit in site.take_hits())
    if _lines(folder) != ["added", "changed", "removed"]:
        raise BenchmarkError(f"the feed has {_lines(folder)}")
    measured = f"{second / first:.1%}: {second / 1e6:.2f} MB against {first / 1e6:.1f}"
    yield Figure("Bytes of a second run", "under 2%", measured, second / first < 0.02)


def _listed(path: Path, site: Site) -> str:
    lastmod = datetime.fromtimestamp(int(path.stat().st_mtime), UTC).isoformat()
    return f"<url><loc>{site.url}{path.name}</loc><lastmod>{lastmod}</lastmod></url>"


def paced(folder: Path) -> Iterator[Figure]:
    with _manual(folder) as (site, pages):

        def night() -> Run:
            entries = "".join(_listed(path, site) for path in pages.glob("*.html"))
            (pages / "sitemap.xml").write_text(f"<urlset>{entries}</urlset>")
            site.take_hits()
            return _crawl(folder, site, "--max-age=7d", "--sitemap", "--changes", _FEED)

        first = night()
        _edit(pages, "at least,")
        second, asked = night(), len(site.take_hits())
    if _lines(folder) != ["changed"]:
        raise BenchmarkError(f"the feed has {_lines(folder)}")
    share = second.seconds / first.seconds
    measured = (
        f"{share:.1%}: {second.seconds:.1f} s against {first.seconds:.0f}, with {asked} requests"
    )
    yield Figure("Time after one edit, at the default pace", "under 5%", measured, share < 0.05)


def cost(folder: Path) -> Iterator[Figure]:
    """What stays in the store once `--no-persist` has cleared the run itself."""
    with _manual(folder) as (site, _):
        for option in ("--incremental",), ("--changes", _FEED):
            place = folder / option[0].strip("-")
            _crawl(place, site, *FULL_SPEED, "--no-persist", *option, "--state", STATE)
            sizes = [int(hit.size) for hit in site.take_hits() if hit.status == "200"]
            with closing(sqlite3.connect(place / STATE)) as state:
                query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
                (on_disk,) = state.execute(query).fetchone()
            with fresh_redis() as url, redis.Redis.from_url(url) as client:
                _crawl(place / "redis", site, *FULL_SPEED, "--no-persist", *option, "--state", url)
                in_memory = sum(client.memory_usage(key, samples=0) for key in client.scan_iter())
            site.take_hits()
            each = [size / len(sizes) / 1000 for size in (sum(sizes), on_disk, in_memory)]
            measured = "{1:.1f} kB on SQLite and {2:.1f} on Redis, for a page of {0:.1f}"
            yield Figure(f"State for `{option[0]}`", "-", measured.format(*each), None)


def feed(folder: Path) -> Iterator[Figure]:
    peaks = []
    (folder / "shop.py").write_text(_SHOP)
    with nginx("return 200 $request_uri;") as site:
        for items in 100_000, 1_000_000:
            place, runs = folder / str(items), []
            for night in "1", "2":
                command = "run", "../shop.py", "-o", "items.jsonl", "--again", "--ignore-walls"
                command += (
                    *FULL_SPEED,
                    "--changes",
                    _FEED,
                    "--key=sku",
                    "--no-persist",
                    "--state",
                    STATE,
                )
                given = {"SHOP": site.url, "ITEMS": str(items), "NIGHT": night}
                runs.append(silkline(place, *command, environment=given))
            if _lines(place) != ["changed"] * (items // 100):
                raise BenchmarkError(f"the feed has {len(_lines(place)):,} lines")
            peaks.append(max(run.peak_mb for run in runs))
            size = (place / STATE).stat().st_size / items
            measured = f"{peaks[-1]:.0f} MB; {runs[0].seconds:.0f} s with all added,"
            measured += f" {runs[1].seconds:.0f} s with 1% changed; {size:.0f} bytes of state each"
            is_flat = peaks[-1] < 1.25 * peaks[0] if len(peaks) > 1 else None
            target = "-" if is_flat is None else "under 25% more memory"
            yield Figure(f"A feed of {items:,} items", target, measured, is_flat)


ROWS: dict[str, Callable[[Path], Iterator[Figure]]] = {
    each.__name__: each for each in (moved, paced, cost, feed)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.later_runs", description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=ROWS, default=list(ROWS), help="the rows to run (default: all)"
    )

    def measure(name: str) -> Iterator[Figure]:
        with tempfile.TemporaryDirectory(prefix="silkline-later-") as folder:
            yield from ROWS[name](Path(folder))

    figures, failed = gather(parser.parse_args().only, measure)
    print(table(figures))
    if failed:
        sys.exit(f"benchmark failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
