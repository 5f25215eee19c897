"""Workers and Redis die, freeze and come back, and nothing is lost or written twice."""

import signal
import time

from silkline.store.protocol import SILENCE
from support.command import OUTPUT, QUICK
from support.fleets import status_of, wait_for_status, wait_for_workers
from support.site import Gate, hub, in_turn, page, tree


def test_a_power_cut_costs_only_pages_fetched_again(silkline, site, server):
    site.routes = tree(400, delay=0.005)
    site.routes["/399"] = last = Gate(page())
    workers = [silkline.start_crawl(site.url(), "--state", server.url) for _ in range(2)]
    site.wait_for(50)
    moment = server.moment()
    wait_for_status(server.url, lambda status: status.dropped > 200, "items in the file")
    server.power_cut(moment)
    last.open()
    for worker in workers:
        worker.wait()
    assert silkline.paths() == sorted(site.routes)


def test_the_page_of_a_worker_killed_on_another_machine_returns_within_15_s(
    silkline, elsewhere, site, server
):
    held, doomed = Gate(page()), Gate(page())
    site.routes = hub(3) | {"/1": held, "/2": in_turn(doomed, page())}
    command = site.url(), "--state", server.url, "--concurrency", "1"
    survivor = silkline.start_crawl(*command)
    site.wait_for(path="/1")
    remote = elsewhere.start_crawl(*command)
    site.wait_for(path="/2")
    remote.kill()
    killed_at = time.monotonic()
    held.open()
    survivor.wait()
    doomed.open()
    assert SILENCE / 2 < site.hits("/2")[1].start - killed_at < 15
    assert silkline.paths() == sorted(site.routes)


def test_a_frozen_worker_that_wakes_commits_nothing_and_works_on(silkline, site, server):
    stale, last = Gate(page("/stale", title="stale")), Gate(page())
    site.routes = {
        "/": page("/1"),
        "/1": in_turn(stale, page("/2", "/3")),
        "/2": page(),
        "/3": last,
    }
    command = site.url(), "--state", server.url
    frozen = silkline.start_crawl(*command)
    site.wait_for(path="/1")
    frozen.signal(signal.SIGSTOP)
    stale.open()
    heir = silkline.start_crawl(*command)
    wait_for_status(server.url, lambda status: status.dropped == 3, "the heir to take the file")
    frozen.signal(signal.SIGCONT)
    wait_for_workers(server.url, 2)
    last.open()
    heir.wait()
    frozen.wait()
    assert silkline.paths() == sorted(site.routes)
    assert {item["title"] for item in silkline.items()} == {"A page"}


BLOCKS = """
import time
from silkline import Spider

class Blocks(Spider):
    start_urls = [{url!r}]

    def parse(self, response):
        time.sleep({seconds})
        yield {{"url": response.url}}
"""


def test_a_callback_that_blocks_keeps_its_lease(silkline, site, server):
    site.routes = {"/": page()}
    source = BLOCKS.format(url=site.url(), seconds=SILENCE + 2.5)
    (silkline.directory / "spider.py").write_text(source)
    command = "run", "spider.py", "-o", OUTPUT, *QUICK, "--state", server.url
    for worker in [silkline.start(*command) for _ in range(2)]:
        worker.wait()
    assert silkline.paths() == site.paths() == ["/"]


def test_past_its_patience_a_worker_exits_3_and_the_same_command_resumes(
    silkline, cli, site, server
):
    gate = Gate(page())
    site.routes = hub(20) | {"/10": gate}
    command = site.url(), "--state", server.url, "--patience", "1"
    worker = silkline.start_crawl(*command)
    site.wait_for(path="/10")
    server.kill()
    assert "is out of reach" in worker.wait(exits=3).stderr
    gate.open()
    server.start()
    cli.crawl(*command)
    assert silkline.paths() == sorted(site.routes)
    assert status_of(server.url).finished


def test_a_redis_that_comes_back_empty_is_not_taken_for_a_finished_crawl(silkline, site, server):
    site.routes = hub(3) | {"/2": (gate := Gate(page()))}
    worker = silkline.start_crawl(site.url(), "--state", server.url)
    site.wait_for(path="/2")
    server.power_cut(0)
    assert "no longer holds this run" in worker.wait(exits=3).stderr
    gate.open()
