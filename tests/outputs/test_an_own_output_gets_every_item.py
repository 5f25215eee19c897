"""A user's `Output` class, plugged in from Python."""

import asyncio
import functools
import signal
import sqlite3
import sys
import textwrap
from contextlib import closing

import pytest

from silkline import Output, Spider, UsageError, acrawl, crawl
from support.command import Running, json_lines
from support.readers import read
from support.waiting import wait_until

COUNT = 1200
NUMBERS = [{"n": n} for n in range(COUNT)]


class Numbers(Spider):
    def parse(self, response):
        yield from NUMBERS


class Kept(Output):
    def __init__(self):
        self.calls, self.items = [], {}

    def open(self):
        self.calls.append("open")

    def write(self, items):
        self.items |= items

    def close(self):
        self.calls.append("close")


@pytest.fixture
def spider(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    site.routes["/"] = "a page"
    spider = Numbers()
    spider.start_urls = [site.url()]
    return spider


def test_a_plain_one_works_beside_a_file(spider, tmp_path):
    kept = Kept()
    report = crawl(spider, output=[kept, "out.json"], delay=0)
    assert list(kept.items.values()) == read(tmp_path / "out.json") == NUMBERS
    assert (kept.calls, report.outputs) == (["open", "close"], ["Kept", "out.json"])


async def test_an_async_one_runs_on_the_crawls_loop_even_if_decorated(spider):
    loops = set()

    def decorated(method):
        return functools.wraps(method)(lambda *arguments: method(*arguments))  # noqa: PLW0108

    class Later(Kept):
        async def open(self):
            loops.add(asyncio.get_running_loop())

        @decorated
        async def write(self, items):
            await asyncio.sleep(0)
            loops.add(asyncio.get_running_loop())
            self.items |= items

    await acrawl(spider, output=(later := Later()), delay=0)
    assert list(later.items.values()) == NUMBERS
    assert loops == {asyncio.get_running_loop()}


def test_a_client_that_is_bound_to_its_thread_works(spider):
    class Table(Output):
        def open(self):
            self.database = sqlite3.connect("own.db")
            self.database.execute("CREATE TABLE IF NOT EXISTS numbers (id PRIMARY KEY, n)")

        def write(self, items):
            rows = [(key, item["n"]) for key, item in items.items()]
            with self.database:
                self.database.executemany("REPLACE INTO numbers VALUES (?, ?)", rows)

        def close(self):
            self.database.close()

    assert crawl(spider, output=Table(), delay=0).exit_code == 0
    with closing(sqlite3.connect("own.db")) as database:
        assert database.execute("SELECT count(*) FROM numbers").fetchone() == (COUNT,)


@pytest.mark.parametrize("error", [KeyError, SystemExit])
def test_one_that_fails_stops_the_crawl_and_gets_the_rest_next_time(spider, error):
    class Faulty(Kept):
        broken = True

        def write(self, items):
            if self.broken and self.items:
                raise error("price")
            self.items |= items

    report = crawl(spider, output=(faulty := Faulty()), delay=0)
    assert report.exit_code == 3
    assert f"Faulty.write() raised {error.__name__}" in report.reason
    assert faulty.calls == ["open", "close"]

    faulty.broken = False
    assert crawl(spider, output=faulty, delay=0).exit_code == 0
    assert list(faulty.items.values()) == NUMBERS


def test_a_lost_connection_is_made_again(spider):
    class Flaky(Kept):
        def write(self, items):
            if self.calls == ["open"]:
                raise ConnectionResetError
            self.items |= items

    assert crawl(spider, output=(flaky := Flaky()), delay=0).exit_code == 0
    assert list(flaky.items.values()) == NUMBERS
    assert flaky.calls == ["open", "close"] * 2


@pytest.mark.parametrize(
    ("output", "complaint"),
    [(Kept, "an instance of Output"), (Output(), "needs a write"), ([Kept(), Kept()], "names")],
)
def test_a_mistake_is_named_before_any_request(spider, site, output, complaint):
    with pytest.raises(UsageError, match=complaint):
        crawl(spider, output=output)
    assert not site.count()


PROGRAM = """
    import json, pathlib, sys, time
    import silkline

    class Numbers(silkline.Spider):
        start_urls = [sys.argv[1]]

        def parse(self, response):
            yield from ({"n": n} for n in range(1200))

    class Log(silkline.Output):
        batches = 0

        def write(self, items):
            with open("log.jsonl", "a") as file:
                file.writelines(json.dumps([key, item["n"]]) + "\\n" for key, item in items.items())
            self.batches += 1
            if self.batches == 2 and not pathlib.Path("stuck").exists():
                pathlib.Path("stuck").touch()
                time.sleep(600)

    silkline.crawl(Numbers, output=Log(), state=sys.argv[2], delay=0)
"""


@pytest.fixture
def start_program(site, silkline, tmp_path):
    site.routes["/"] = "a page"
    (tmp_path / "program.py").write_text(textwrap.dedent(PROGRAM))

    def start(state):
        command = [sys.executable, "program.py", site.url(), state]
        return closing(Running(command, cwd=tmp_path, env=silkline.environment))

    return start


def test_a_batch_that_comes_again_after_a_kill_has_the_same_ids(start_program, state, tmp_path):
    with start_program(state) as program:
        wait_until((tmp_path / "stuck").exists, "the second batch")
        program.kill()
    with start_program(state) as program:
        program.wait()
    pairs = json_lines((tmp_path / "log.jsonl").read_text())
    assert COUNT < len(pairs) <= COUNT + 500
    assert list(dict(pairs).values()) == list(range(COUNT))
    assert len(set(map(tuple, pairs))) == COUNT


def test_one_that_hangs_does_not_keep_a_signal_from_ending_the_crawl(start_program, tmp_path):
    with start_program("state.db") as program:
        wait_until((tmp_path / "stuck").exists, "the second batch")
        program.signal(signal.SIGTERM)
        program.wait(exits=-signal.SIGTERM)
