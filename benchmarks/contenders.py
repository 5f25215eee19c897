"""Who takes part.

A contender is a command, run in an empty folder, that crawls one host and writes a JSON line
with `url`, `title` and more to OUTPUT for each HTML page. It is given as a context manager,
so that one which needs a server of its own can start it, off the clock, before it yields.
"""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from benchmarks.servers import fresh_redis

Contender = Callable[[str], AbstractContextManager[list[str]]]

OUTPUT = "pages.jsonl"
CONCURRENCY = "32"
_HERE = Path(__file__).parent
_SCRAPY_SETTINGS = (
    "ASYNCIO_EVENT_LOOP=uvloop.Loop",
    f"CONCURRENT_REQUESTS={CONCURRENCY}",
    f"CONCURRENT_REQUESTS_PER_DOMAIN={CONCURRENCY}",
    "DOWNLOAD_DELAY=0",
    f"FEEDS={json.dumps({OUTPUT: {'format': 'jsonlines'}})}",
    "LOG_LEVEL=WARNING",
    # Work that this site does not need, though `silkline crawl` does it regardless.
    "COOKIES_ENABLED=0",
    "ROBOTSTXT_OBEY=0",
    # Consoles that would each listen on a port.
    "REMOTE_CONTROL_ENABLED=0",
    "TELNETCONSOLE_ENABLED=0",
)


@contextmanager
def silkline_text(url: str) -> Iterator[list[str]]:
    """The default fields, main text included."""
    pace = ["--concurrency", CONCURRENCY, "--per-host", CONCURRENCY, "--delay", "0"]
    yield [sys.executable, "-m", "silkline", "crawl", url, "-o", OUTPUT, *pace]


@contextmanager
def silkline(url: str) -> Iterator[list[str]]:
    with silkline_text(url) as command:
        yield [*command, "--fields", "url,status,title"]


@contextmanager
def silkline_markdown(url: str) -> Iterator[list[str]]:
    with silkline_text(url) as command:
        yield [*command, "--fields", "url,title,markdown"]


@contextmanager
def crawlberg(url: str) -> Iterator[list[str]]:
    yield [sys.executable, str(_HERE / "crawlberg_crawl.py"), url, OUTPUT, CONCURRENCY]


@contextmanager
def silkline_workers(url: str) -> Iterator[list[str]]:
    with silkline(url) as command:
        yield [*command, "--workers", "2"]


@contextmanager
def crawlee(url: str) -> Iterator[list[str]]:
    yield [sys.executable, str(_HERE / "crawlee_crawl.py"), url, OUTPUT, CONCURRENCY]


@contextmanager
def scrapy(url: str) -> Iterator[list[str]]:
    yield [sys.executable, str(_HERE / "scrapy_crawl.py"), url, *_SCRAPY_SETTINGS]


@contextmanager
def silkline_scrapy(url: str) -> Iterator[list[str]]:
    """Scrapy's spider on silkline's engine: the same file, with the same settings."""
    settings = (word for pair in _SCRAPY_SETTINGS for word in ("-s", pair))
    command = [sys.executable, "-m", "silkline", "run", str(_HERE / "scrapy_crawl.py")]
    yield [*command, "-a", f"root={url}", *settings]


@contextmanager
def silkline_redis(url: str) -> Iterator[list[str]]:
    with fresh_redis() as redis, silkline(url) as command:
        yield [*command, "--state", redis]


@contextmanager
def scrapy_redis(url: str) -> Iterator[list[str]]:
    """The same tuned spider. Not being a RedisSpider, it ends without an idle wait."""
    with fresh_redis() as redis, scrapy(url) as command:
        yield [
            *command,
            "SCHEDULER=scrapy_redis.scheduler.Scheduler",
            "DUPEFILTER_CLASS=scrapy_redis.dupefilter.RFPDupeFilter",
            f"REDIS_URL={redis}",
        ]


@contextmanager
def bare(url: str) -> Iterator[list[str]]:
    yield [sys.executable, str(_HERE / "bare_crawl.py"), url, OUTPUT, CONCURRENCY]


CONTENDERS: dict[str, Contender] = {
    "silkline": silkline,
    "bare": bare,
    "silkline-workers": silkline_workers,
    "scrapy": scrapy,
    "silkline-text": silkline_text,
    "silkline-markdown": silkline_markdown,
    "crawlberg": crawlberg,
    "silkline-scrapy": silkline_scrapy,
    "silkline-redis": silkline_redis,
    "scrapy-redis": scrapy_redis,
    "crawlee": crawlee,
}
YARDSTICK, CEILING = "scrapy", "bare"
# Pairs that do the same job.
RIVALS = [
    ("silkline-redis", "scrapy-redis"),
    ("silkline-redis", "silkline"),
    ("silkline-markdown", "crawlberg"),
]
