"""`kill -9` at any moment, then the same command: every item exactly once."""

from support.command import OUTPUT
from support.site import Gate, Reply, hub, in_turn, page, tree
from support.waiting import wait_until


def test_three_kills_lose_double_and_tear_nothing(site, silkline):
    # The short delay keeps the crawl from running far past each moment.
    site.routes = tree(1000, delay=0.005, text="Some words. " * 40)
    site.routes["/999"] = last = Gate(site.routes["/999"])  # so it cannot end before a kill
    command = (site.url(), "--per-host", 16)
    for moment in (200, 500, 800):
        crawl = silkline.start_crawl(*command)
        site.wait_for(moment)
        crawl.kill()
    last.open()
    silkline.crawl(*command)
    assert silkline.paths() == sorted(site.routes)
    assert site.count() < 1300, "only what was in flight or unsettled may be asked for again"


def test_a_kill_while_the_only_parent_is_loading_does_not_lose_its_child(site, silkline, cli):
    gate = Gate(page("/child"))
    site.routes = {"/": page("/parent"), "/parent": gate, "/child": page()}
    crawl = silkline.start_crawl(site.url(), "--retries", 0)
    site.wait_for(path="/parent")
    crawl.kill()
    assert silkline.status()["state"] == "paused"

    gate.open()
    cli.crawl(site.url(), "--retries", 0)
    assert silkline.paths() == ["/", "/child", "/parent"]
    assert site.count("/") == 1


def test_a_line_torn_by_a_kill_is_mended(site, silkline, cli, tmp_path):
    gate = Gate(page())
    site.routes = hub(10) | {"/9": gate}
    output = tmp_path / OUTPUT
    crawl = silkline.start_crawl(site.url())
    wait_until(lambda: output.exists() and output.stat().st_size, "the first items")
    crawl.kill()
    with output.open("a") as file:
        file.write('{"url": "http://127.0')

    gate.open()
    cli.crawl(site.url())
    assert silkline.paths() == sorted(site.routes)


def test_a_killed_second_run_spares_the_good_file_and_resumes(site, silkline, cli):
    site.routes = hub(10)
    cli.crawl(site.url())
    good = silkline.items()

    gate = Gate(page())
    site.routes = hub(15) | {"/14": gate}
    crawl = silkline.start_crawl(site.url(), "--again")
    site.wait_for(path="/14")
    crawl.kill()
    assert silkline.items() == good

    gate.open()
    cli.crawl(site.url(), "--again")
    assert silkline.paths() == sorted(site.routes)
    assert site.count("/") == 2


def test_retry_after_holds_across_a_kill(site, silkline, cli):
    site.routes["/"] = in_turn(Reply(429, {"Retry-After": 3}), page())
    crawl = silkline.start_crawl(site.url())
    site.wait_for(path="/")
    wait_until(lambda: silkline.status()["active"] == 0, "the 429 to be settled")
    crawl.process.kill()
    crawl.wait(exits=None)

    cli.crawl(site.url())
    refusal, retry = site.hits("/")
    assert retry.start - refusal.end >= 2.95
    assert silkline.paths() == ["/"]
