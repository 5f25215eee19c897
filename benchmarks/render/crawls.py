"""The contenders' commands, and one measured crawl."""

import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.contenders import OUTPUT
from benchmarks.errors import BenchmarkError
from benchmarks.render import tree
from benchmarks.servers import Site

TABS = "4"
OURS, PEER = "silkline", "scrapy-playwright"


@dataclass(frozen=True)
class Crawl:
    """What a crawl cost, and the text that it wrote for each path."""

    cost: tree.Cost
    requests: int
    texts: dict[str, str]

    @property
    def cpu_ms_a_page(self) -> float:
        return 1000 * self.cost.cpu_seconds / len(self.texts)

    @property
    def requests_a_page(self) -> float:
        return self.requests / len(self.texts)

    @property
    def rate(self) -> float:
        return len(self.texts) / self.cost.seconds


def browser() -> str:
    if not (program := shutil.which("chromium-headless-shell")):
        raise BenchmarkError("chromium-headless-shell is missing; install it with apt")
    return program


def silkline(url: str) -> list[str]:
    render = ["--render", "auto", "--tabs", TABS, "--browser", browser()]
    pace = ["--per-host", TABS, "--delay", "0"]
    return [sys.executable, "-m", "silkline", "crawl", url, "-o", OUTPUT, *render, *pace]


def scrapy_playwright(url: str) -> list[str]:
    spider = Path(__file__).with_name("playwright_crawl.py")
    return [sys.executable, str(spider), url, OUTPUT, TABS, browser()]


CONTENDERS = {OURS: silkline, PEER: scrapy_playwright}


def crawl(name: str, command: list[str], site: Site, progress: Callable[[], int] = int) -> Crawl:
    with tempfile.TemporaryDirectory(prefix="silkline-render-") as folder:
        cost = tree.run(name, command, Path(folder), progress)
        output = Path(folder, OUTPUT)
        lines = output.read_bytes().splitlines() if output.exists() else []
    if not lines:
        raise BenchmarkError(f"{name} wrote no pages")
    items = map(json.loads, lines)
    texts = {"/" + item["url"].removeprefix(site.url): item["text"] or "" for item in items}
    if len(texts) < len(lines):
        raise BenchmarkError(f"{name} wrote {len(lines)} items for {len(texts)} pages")
    return Crawl(cost, len(site.take_hits()), texts)


def interleaved(names: Sequence[str], rounds: int) -> Iterator[tuple[int, str]]:
    """Every other round runs backwards, so that no contender always goes first."""
    for number in range(1, rounds + 1):
        for name in names if number % 2 else reversed(names):
            yield number, name
