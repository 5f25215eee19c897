"""The same command, several times over, makes one crawl."""

import pytest

from support.command import OUTPUT, QUICK
from support.fleets import wait_for_status, wait_for_workers
from support.site import Gate, Reply, endless, hub, in_turn, page, tree


@pytest.fixture
def together(silkline, site, server):
    """Start a command three times, and hold the first page back until all three have joined."""

    def start(*arguments):
        first = site.routes["/"]
        site.routes["/"] = gate = Gate(first)
        workers = [silkline.start(*arguments, "--state", server.url) for _ in range(3)]
        wait_for_workers(server.url, 3)
        gate.open()
        site.routes["/"] = first
        return workers

    return start


def crawl(site, *options):
    return "crawl", site.url(), "-o", OUTPUT, *QUICK, *options


def spider(silkline, site, source):
    (silkline.directory / "spider.py").write_text(source.replace("SITE", site.url("")))
    return "run", "spider.py", "-o", OUTPUT, *QUICK


def test_three_workers_keep_one_pace_and_one_429_pauses_them_all(site, together):
    site.routes = hub(20) | {"/12": in_turn(Reply(429, {"Retry-After": 2}), page())}
    # With one slot, no request can be on its way while a starved worker reads the 429.
    for worker in together(*crawl(site, "--delay", "0.25", "--per-host", "1")):
        worker.wait()
    refusal, starts = site.hits("/12")[0], [hit.start for hit in site.hits()]
    paced = [start for start in starts if site.hits("/1")[0].start <= start <= refusal.start]
    assert 2 < (len(paced) - 1) / (paced[-1] - paced[0]) <= 4.2
    assert site.busiest_second(jitter=0.2) <= 4
    assert min(start for start in starts if start > refusal.start) >= refusal.end + 2
    assert site.count("/robots.txt") == 1


def test_workers_wait_out_a_slow_first_page_and_end_with_one_verdict(silkline, site, together):
    site.routes = hub(30) | dict.fromkeys(["/1", "/2", "/3"], Reply(403))
    site.routes["/"] = Reply(body=site.routes["/"], delay=1.5)
    for worker in together(*crawl(site)):
        assert "27 done, 3 failed" in worker.wait(exits=1).stderr
    assert site.paths() == sorted(site.routes)
    assert len(silkline.items()) == 27


def test_a_late_joiner_in_another_folder_adds_to_the_one_file(silkline, elsewhere, site, server):
    gate = Gate(page())
    site.routes = hub(40) | {"/10": gate}
    command = crawl(site, "--state", server.url, "--concurrency", "1")
    first = silkline.start(*command)
    site.wait_for(path="/10")
    late = elsewhere.start(*command)
    site.wait_for(path="/39")
    gate.open()
    first.wait()
    said = late.wait().stderr
    assert "Joining" in said
    assert str(silkline.directory / OUTPUT) in said
    assert silkline.paths() == site.paths() == sorted(site.routes)
    assert not list(elsewhere.directory.iterdir())


@pytest.mark.parametrize("flag", ["--again", "--fresh"])
def test_workers_that_start_over_together_make_one_run(cli, site, server, together, flag):
    site.routes = tree(40)
    cli.run(*crawl(site, "--state", server.url))
    site.forget()
    for worker in together(*crawl(site, flag)):
        worker.wait()
    assert cli.paths() == site.paths() == sorted(site.routes)
    assert [path.name for path in cli.directory.iterdir()] == [OUTPUT]


def test_no_persist_clears_the_crawl_only_once_all_is_done(silkline, site, server, together):
    site.routes = tree(200, delay=0.01)
    leaver, *others = together(*crawl(site, "--no-persist"))
    site.wait_for(20)
    leaver.signal(15)
    leaver.wait(exits=143)
    for worker in others:
        assert "200 done" in worker.wait().stderr
    assert silkline.paths() == sorted(site.routes)
    assert not server.client.keys("silkline:{*}:[0-9]*")


STOPS = """
from silkline import Spider, Stop

class Stops(Spider):
    start_urls = ["SITE/"]

    def parse(self, response):
        if response.url.endswith("/20"):
            raise Stop("we are banned")
        yield from (response.follow(link) for link in response.css("a"))
"""


def test_stop_in_one_worker_stops_all(silkline, site, together):
    site.routes, site.fallback = {"/": page("/1")}, endless
    for worker in together(*spider(silkline, site, STOPS)):
        assert "we are banned" in worker.wait(exits=3).stderr


LOGS_IN = """
import os
from silkline import Request, Spider

class LogsIn(Spider):
    start_urls = ["SITE/"]

    def login(self):
        yield Request("SITE/login", self.welcomed, form={"user": "me"})

    def welcomed(self, response):
        pass

    def parse(self, response):
        yield {"url": response.url, "worker": os.getpid()}
        yield from (response.follow(link) for link in response.css("a"))
"""


def test_one_login_serves_all_workers(silkline, site, together):
    site.routes = hub(30, delay=0.1) | {"/login": Reply(headers={"Set-Cookie": "id=7"})}
    for worker in together(*spider(silkline, site, LOGS_IN), "--concurrency=1", "--per-host=3"):
        worker.wait()
    login, *pages = (hit for hit in site.hits() if hit.path != "/robots.txt")
    assert (login.path, [hit.headers["Cookie"] for hit in pages if not hit.is_probe]) == (
        "/login",
        ["id=7"] * 30,
    )
    assert len({item["worker"] for item in silkline.items()}) > 1


def test_add_feeds_a_running_crawl_and_status_shows_it(silkline, cli, site, make_site, server):
    state, gate = ("--state", server.url), Gate(page())
    site.routes = {"/": gate}
    busy = make_site({"/": Reply(429, {"Retry-After": 50})}, address="127.0.0.2")
    worker = silkline.start(*crawl(site, *state))
    site.wait_for(path="/")
    assert ": 1." in cli.run("add", site.url(), busy.url(), *state).stderr
    wait_for_status(server.url, lambda status: "status/429" in status.counters, "the 429")

    status = silkline.status(*state)
    assert (status["state"], status["active"], status["pending"]) == ("running", 1, 1)
    assert [host["name"] for host in status["hosts"]] == ["127.0.0.2", "127.0.0.1"]
    shown = cli.run("status", *state).stdout
    assert f"process {worker.process.pid} on" in shown
    assert "paused for" in shown
    gate.open()
