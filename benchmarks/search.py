"""How well and how quickly search answers: `python -m benchmarks.search [--pages N]`.

Each manual is crawled without its index. The index's top-level terms are then the queries, and the
pages that it gives for a term are the right answers. Copies of the manuals then make a large index,
which is built, updated (see `search_update.py`) and timed.
"""

import argparse
import os
import platform
import random
import re
import signal
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser, LexborNode

from benchmarks import manuals, search_update
from benchmarks.errors import BenchmarkError
from silkline import search

Answers = dict[str, set[str]]
"""For each query, the right pages, as paths from the manual's folder."""
Engine = Callable[[str], list[str]]

SAMPLE = 2000  # of the Python manual's terms
TIMED = 500


def _pages(links: list[LexborNode]) -> set[str]:
    return {(link.attrs["href"] or "").partition("#")[0] for link in links}


def postgresql_index() -> Answers:
    tree = LexborHTMLParser((manuals.POSTGRESQL / "bookindex.html").read_text())
    answers: Answers = {}
    for entry in tree.css(".indexdiv > dl > dt"):
        if links := entry.css("a.indexterm"):
            term = entry.first_child.text().strip().removesuffix(",")
            answers.setdefault(term, set()).update(_pages(links))
    return answers


def python_index() -> Answers:
    """A term such as `join() (in module os.path)` is asked for as `join()`."""
    tree = LexborHTMLParser((manuals.PYTHON / "genindex-all.html").read_text())
    answers: Answers = {}
    for entry in tree.css("table.genindextable td > ul > li"):
        if links := [child for child in entry.iter() if child.tag == "a"]:
            term = re.sub(r" \(.*\)$", "", links[0].text().strip())
            # Sphinx puts the other things of the same name beneath the first, in brackets.
            links += [link for link in entry.css("ul a") if link.text().startswith("(")]
            answers.setdefault(term, set()).update(_pages(links))
    return answers


def crawl(root: str, path: Path, leave_out: str | None = None) -> Path:
    command = [sys.executable, "-m", "silkline", "crawl", f"{root}index.html", "-o", path.name]
    command += [
        "--state",
        f"{path.stem}.db",
        "--scope",
        "prefix",
        "--delay",
        "0",
        "--per-host",
        "8",
        "--quiet",
    ]
    command += ["--exclude", leave_out] if leave_out else []
    if subprocess.run(command, cwd=path.parent, check=False).returncode:
        raise BenchmarkError(f"the crawl of {root} failed")
    return path


def silkline_search(path: Path) -> Engine:
    return lambda query: [hit.url.partition("#")[0] for hit in search(path, query, limit=3)]


def plain_fts5(path: Path) -> Engine:
    """The same titles and text in one FTS5 table, with stemming, in the order of its own BM25."""
    db = sqlite3.connect(":memory:")
    db.execute("ATTACH ? AS crawl", (str(path),))
    db.execute("CREATE VIRTUAL TABLE plain USING fts5(url UNINDEXED, title, text, tokenize=porter)")
    db.execute("INSERT INTO plain SELECT url, title, text FROM crawl.items")

    def ask(query: str) -> list[str]:
        match = " ".join('"' + word.replace('"', '""') + '"' for word in query.split())
        return [
            url for (url,) in db.execute("SELECT url FROM plain(?) ORDER BY rank LIMIT 3", [match])
        ]

    return ask


def score(name: str, root: str, path: Path, answers: Answers) -> None:
    for label, engine in ("plain FTS5", plain_fts5(path)), ("silkline", silkline_search(path)):
        first = top_three = 0
        for query, pages in answers.items():
            right = [url.removeprefix(root) in pages for url in engine(query)]
            first += any(right[:1])
            top_three += any(right)
        count = len(answers)
        print(f"| {name} | {count:,} | {label} | {first / count:.1%} | {top_three / count:.1%} |")


def time_queries(name: str, path: Path, queries: list[str]) -> None:
    times = []
    for query in queries:
        started = time.perf_counter()
        search(path, query)
        times.append((time.perf_counter() - started) * 1000)
    cuts = statistics.quantiles(times, n=100)
    print(f"{name}, {len(times)} queries: median {cuts[49]:.1f} ms,", end=" ")
    print(f"90% within {cuts[89]:.1f} ms, 99% within {cuts[98]:.1f} ms")


def sample(answers: Answers, count: int) -> Answers:
    return dict(random.Random(0).sample(list(answers.items()), count))


def run(folder: Path, pages: int) -> None:
    with manuals.serve() as site:
        postgresql_root, python_root = f"{site.url}postgresql-1/", f"{site.url}python/"
        postgresql = crawl(postgresql_root, folder / "postgresql.sqlite", "bookindex")
        python = crawl(python_root, folder / "python.sqlite", "genindex|py-modindex")
        whole = crawl(python_root, folder / "whole.sqlite")
    tuned, held_out = postgresql_index(), sample(python_index(), SAMPLE)
    print("| Manual | Queries | Search | First | Top three |\n|---|--:|---|--:|--:|")
    score("PostgreSQL", postgresql_root, postgresql, tuned)
    score("Python, held out", python_root, python, held_out)
    score("Python, with its index pages", python_root, whole, held_out)
    found = search(whole, "os.path.join")[0].url.removeprefix(python_root)
    print(f"\nFirst for os.path.join: {found}")
    if pages:
        queries = list(sample(tuned | held_out, TIMED))
        built, updated = search_update.run([postgresql, whole], pages, folder, queries)
        time_queries("As built", built, queries)
        time_queries("As updated", updated, queries)
    machine = f"{os.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}"
    print(f"\n{machine}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.search", description=__doc__)
    parser.add_argument(
        "--pages", type=int, default=50_000, help="in the index that is timed; 0 skips it"
    )
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the files here")
    options = parser.parse_args()
    # Unwind on a plain kill too, or nginx would be left running.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        with tempfile.TemporaryDirectory(prefix="silkline-search-") as temporary:
            if options.keep:
                options.keep.mkdir()
            run(options.keep or Path(temporary), options.pages)
    except (BenchmarkError, FileExistsError) as error:
        sys.exit(f"benchmark failed: {error}")


if __name__ == "__main__":
    main()
