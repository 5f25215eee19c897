"""A callback that raises, hangs, kills its worker or finds nothing."""

import asyncio
import time
from contextlib import suppress

import pytest

from silkline import Spider, Stop
from support.command import OUTPUT
from support.site import hub, page

SPIDER = """
    import os

    class Pages(Spider):
        start_urls = [SITE]

        def parse(self, response):
            yield from response.follow_all(css="a", callback=self.leaf)

        def leaf(self, response):
            number = int(response.url.rpartition("/")[2])
            self.count("leaves")
            yield {"url": response.url}
            pass
"""


def test_after_a_fix_retry_failed_asks_for_only_the_pages_that_raised(site, cli, spider_file):
    site.routes = hub(101)
    result = cli.run(*spider_file(SPIDER.replace("pass", "1 / (number % 10)")), exits=1)
    assert "10 callbacks raised" in result.stderr
    assert len(cli.items()) == cli.status()["counters"]["leaves"] == 90
    failures = cli.failures()
    assert [each["kind"] for each in failures] == ["callback"] * 10
    assert all("1 / (number % 10)" in each["traceback"] for each in failures)

    site.forget()
    cli.run(*spider_file(SPIDER), "--retry-failed")
    assert site.paths() == sorted(f"/{number}" for number in range(10, 101, 10))
    assert cli.paths() == sorted(site.routes.keys() - {"/"})
    assert cli.failures() == []


def test_a_broken_selector_leaves_the_last_good_file(site, cli, spider_file, tmp_path):
    site.routes = hub(20)
    cli.run(*spider_file(SPIDER))
    good = (tmp_path / OUTPUT).read_bytes()
    result = cli.run(*spider_file(SPIDER.replace('"a"', '"a.gone"')), "--again", exits=1)
    assert "no items" in result.stderr
    assert (tmp_path / OUTPUT).read_bytes() == good


def test_only_the_page_that_kills_its_worker_fails_as_crashed(site, silkline, spider_file):
    site.routes = hub(30)
    command = spider_file(SPIDER.replace("pass", "number == 9 and os.kill(os.getpid(), 9)"))
    for _ in range(4):
        silkline.run(*command, "--per-host", 8, exits=-9)
    silkline.run(*command, "--per-host", 8)
    assert [(f["url"], f["kind"]) for f in silkline.failures()] == [(site.url("/9"), "crashed")]
    assert silkline.paths() == sorted(site.routes.keys() - {"/", "/9"})


class Sleeps(Spider):
    def parse(self, response):
        if response.url.endswith("/1"):
            time.sleep(100)
        return {"url": response.url}


class Spins(Spider):
    def parse(self, response):
        while response.url.endswith("/1"):
            with suppress(Exception):
                sum(range(100))
        yield {"url": response.url}


class Awaits(Spider):
    async def parse(self, response):
        if response.url.endswith("/1"):
            await asyncio.Event().wait()
        yield {"url": response.url}


@pytest.mark.parametrize("spider", [Sleeps, Spins, Awaits])
def test_a_callback_past_its_deadline_fails_alone(site, silkline, run, spider):
    site.routes = hub(4)
    assert run(spider, *site.routes, callback_timeout=0.5).items == 3
    [failure] = silkline.failures()
    assert (failure["url"], failure["kind"]) == (site.url("/1"), "callback")
    assert "--callback-timeout" in failure["message"]


async def test_the_deadline_holds_inside_a_running_loop(site, run):
    site.routes = hub(4)
    report = run(Spins, *site.routes, callback_timeout=0.5)
    assert (report.items, report.failed) == (3, 1)


@pytest.mark.parametrize("error", [asyncio.CancelledError, SystemExit, StopIteration, TimeoutError])
def test_no_error_of_a_callback_is_taken_for_the_crawls_own(site, run, error):
    class Raises(Spider):
        def parse(self, response):
            raise error

    site.routes["/"] = page()
    assert run(Raises, "/").counters["failed/callback"] == site.count("/") == 1


def test_stop_ends_with_status_3_and_the_same_call_resumes(site, silkline, run):
    class Wary(Spider):
        def parse(self, response):
            if "captcha" in response.text:
                raise Stop("a captcha")
            yield {"url": response.url}

    site.routes = hub(5) | {"/2": "captcha"}
    report = run(Wary, *site.routes)
    assert (report.exit_code, report.reason, report.failed) == (3, "a captcha", 0)
    site.routes = hub(5)
    assert run(Wary, *site.routes).healthy
    assert silkline.paths() == sorted(site.routes)
