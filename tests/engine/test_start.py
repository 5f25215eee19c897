"""Loading a spider, its arguments, its hooks and its seeds."""

import itertools

import pytest

from silkline import Spider, UsageError
from support.site import Gate, page


class Urls(Spider):
    def parse(self, response):
        yield {"url": response.url}


def test_a_kill_in_the_middle_of_a_huge_start_loses_no_seed(site, silkline, spider_file, tmp_path):
    command = spider_file("""
        class Many(Spider):
            def start(self):
                yield from (f"{SITE}/{number}" for number in range(8000))
                open("read-to-the-end", "w").close()

            def parse(self, response):
                yield {"url": response.url}
    """)
    site.fallback = "ok"
    site.routes["/200"] = gate = Gate("ok")
    crawl = silkline.start(*command, "--per-host", 1)
    site.wait_for(path="/200")
    crawl.kill()
    assert not (tmp_path / "read-to-the-end").exists()
    gate.open()
    silkline.run(*command, "--per-host", 32)
    assert silkline.paths() == sorted(f"/{number}" for number in range(8000))


def test_an_endless_start_is_read_as_needed(site, run):
    numbers = itertools.count()

    class Endless(Urls):
        async def start(self):
            for number in numbers:
                yield site.url(f"/{number}")

    site.fallback = "ok"
    report = run(Endless, max_pages=20)
    assert (report.items, report.exit_code) == (20, 0)
    assert next(numbers) < 10_000


def test_hooks_logger_and_counters_work_together(site, run):
    calls = []

    class Hooked(Spider):
        async def on_open(self):
            calls.append(site.count())

        def parse(self, response):
            self.logger.warning("hm")
            self.count("mine", 2)

        def on_close(self, report):
            calls.append((report.counters["mine"], report.counters["log/warning"]))

    site.routes["/"] = page()
    run(Hooked, "/")
    assert calls == [0, (2, 1)]


@pytest.mark.parametrize("domains", [["a.localhost"], "a.localhost", ["http://A.localhost:80/"]])
def test_allowed_domains_take_in_subdomains_and_list_the_rest(site, run, domains):
    class Fenced(Spider):
        start_urls = [site.url(host="a.localhost")]
        allowed_domains = domains

        def parse(self, response):
            return response.follow_all()

    links = [site.url("/in", host="x.a.localhost"), site.url("/out", host="xa.localhost")]
    site.routes = {"/": page(*links), "/in": page()}
    assert run(Fenced).counters["skipped/scope"] == 1
    assert site.paths() == ["/", "/in"]


@pytest.mark.parametrize("name", ["start_requests", "custom_settings", "handle_httpstatus_list"])
def test_a_name_from_scrapy_is_not_silently_ignored(name):
    with pytest.raises(UsageError, match=f"{name}; use "):
        type("Ported", (Spider,), {name: {}})


@pytest.mark.parametrize("name", ["login", "count", "start"])
def test_an_argument_cannot_hide_a_method(name):
    with pytest.raises(UsageError, match=name):
        Urls(**{name: "5"})


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1", "no subclass of silkline.Spider"),
        ("import nowhere", "spider.py, line 3"),
        ("class A(Spider): settings = Settings(retrys=1)", "did you mean 'retries'"),
        ("class A(Spider): pass\nclass B(Spider): pass", "--spider: a, b"),
    ],
)
def test_a_file_that_cannot_be_run_is_wrong_usage(cli, spider_file, source, message):
    result = cli.run(*spider_file(source), exits=2)
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_an_error_in_start_stops_the_crawl_and_the_fix_resumes_it(site, silkline, run):
    class Seeds(Urls):
        last = "oops"

        def start(self):
            yield site.url("/1")
            yield site.url(f"/{int(self.last)}")

    site.fallback = "ok"
    report = run(Seeds)
    assert (report.exit_code, report.reason[:25]) == (3, "start() raised ValueError")
    Seeds.last = "2"
    assert run(Seeds).healthy
    assert silkline.paths() == ["/1", "/2"]


def test_an_item_from_start_is_written_once_however_often_that_is_read(site, run, silkline, state):
    readings = itertools.count()

    class Stamped(Urls):
        def start(self):
            yield {"reading": next(readings)}
            yield from (site.url("/1"), {"same": 1}, {"same": 1}, site.url("/2"))

    site.fallback = page()
    assert run(Stamped, state=state, max_pages=1).items == 4
    assert run(Stamped, state=state).healthy
    assert next(readings) == 2
    assert [item for item in silkline.items() if "url" not in item] == [
        {"reading": 0},
        *[{"same": 1}] * 2,
    ]
