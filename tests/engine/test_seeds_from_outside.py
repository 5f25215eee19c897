"""`--wait`: seeds from a Redis key, and from `silkline add`."""

import json
import signal

import pytest

from support.command import OUTPUT, paths_of
from support.site import ROBOTS, Reply, page
from support.waiting import wait_until

KEY = "shop:start_urls"
WAIT = ("--wait", "--allow-private")  # the site is on loopback, and no command names it
ECHO = """
    def parse(self, response, shelf=None):
        yield {"url": response.url, "shelf": shelf}
"""


@pytest.fixture(autouse=True)
def _every_path_is_a_page(site):
    site.fallback = lambda hit: Reply(404) if hit.path == ROBOTS else page()


@pytest.fixture
def waiting(spider, server):
    return *spider(ECHO), "--state", server.url, *WAIT


def drain(silkline, cli, command, is_drained, exits=0):
    """Run until `is_drained()`, then have a worker with --max-idle finish the run."""
    running = silkline.start(*command)
    wait_until(is_drained, "the seeds to be used up")
    running.signal(signal.SIGTERM)
    running.wait(exits=143)
    cli.run(*command, "--max-idle", 0.01, exits=exits)


def test_bare_and_json_seeds_with_forms_and_meta(site, silkline, cli, server, waiting):
    seeds = [
        {"url": site.url("/meta"), "meta": {"shelf": "top", "unused": 1}},
        {"url": site.url("/nulls"), "meta": None, "method": None, "q": None},
        {"url": site.url("/get?old=1"), "q": "é b", "page": 2, "new": True},
        {"url": site.url("/post"), "method": "post", "tag": ["a", "b"]},
    ]
    bare = site.url("/bare")
    server.client.rpush(KEY, bare, f" {bare}\n", *map(json.dumps, seeds))
    drain(
        silkline, cli, (*waiting, "-o", server.url), lambda: server.client.llen("shop:items") == 6
    )

    items = [json.loads(each) for each in server.client.lrange("shop:items", 0, -1)]
    query = "/get?q=%C3%A9+b&page=2&new=true"
    assert paths_of(items) == site.paths() == ["/bare", "/bare", query, "/meta", "/nulls", "/post"]
    assert paths_of(each for each in items if each["shelf"] == "top") == ["/meta"]
    [post] = site.hits("/post")
    assert (post.method, post.body) == ("POST", b"tag=a&tag=b")
    assert post.headers["Content-Type"] == "application/x-www-form-urlencoded"


def test_bad_seeds_are_recorded_and_hold_up_nothing(site, silkline, cli, server, waiting):
    url = site.url("/bad")
    objects = [
        {"link": url},
        {"url": 7},
        {"url": url, "meta": "top"},
        {"url": url, "method": "NOT A METHOD"},
        {"url": url, "filter": {"size": 1}},
    ]
    bad = [b"", b"\xff\xfe", '{"url": ', "http://", url.removeprefix("http://")]
    bad += [url.replace("http://", "ftp://ann:s3cret@"), *map(json.dumps, objects)]
    server.client.rpush(KEY, *bad, site.url("/good"))
    drain(
        silkline,
        cli,
        (*waiting, "-o", server.url),
        lambda: server.client.llen("shop:items"),
        exits=1,
    )

    assert site.paths() == ["/good"]
    assert not server.client.exists(KEY)
    failures = silkline.failures("--state", server.url)
    assert [each["kind"] for each in failures] == ["bad_seed"] * len(bad)
    assert "s3cret" not in str(failures)


def test_a_named_key_may_be_a_set_a_sorted_set_or_a_list(site, silkline, server, spider):
    command = spider("""
        def parse(self, response, meta):
            yield {"url": response.url, **meta}
    """)
    options = ("--state", server.url, *WAIT, "--seed-key", "todo", "--concurrency", 1)
    running = silkline.start(*command, *options, "-o", server.url)
    server.client.rpush(KEY, site.url("/not-ours"))

    server.client.sadd(
        "todo", site.url("/a"), json.dumps({"url": site.url("/b"), "meta": {"n": 1}})
    )
    wait_until(lambda: server.client.llen("shop:items") == 2, "the set's seeds")
    assert any(b'"n":1' in each for each in server.client.lrange("shop:items", 0, -1))

    site.forget()
    server.client.zadd("todo", {site.url(f"/{score}"): score for score in (2, 3, 1)})
    wait_until(lambda: server.client.llen("shop:items") == 5, "the sorted set's seeds")
    server.client.rpush("todo", site.url("/y"), site.url("/x"))
    wait_until(lambda: server.client.llen("shop:items") == 7, "the list's seeds")
    assert [hit.path for hit in site.hits()] == ["/3", "/2", "/1", "/y", "/x"]

    server.client.set("todo", "text")
    assert "not a list, a set or a sorted set" in running.wait(exits=2).stderr
    assert server.client.llen(KEY) == 1


def test_two_workers_take_each_seed_once_and_a_kill_loses_none(site, silkline, server, waiting):
    command = (*waiting, "-o", server.url, "--per-host", 16)
    workers = [silkline.start(*command) for _ in range(2)]
    wait_until(lambda: any("Joining" in each.stderr for each in workers), "both workers")
    paths = [f"/{number}" for number in range(800)]

    server.client.rpush(KEY, *map(site.url, paths[:400]))
    wait_until(lambda: server.client.llen("shop:items") >= 400, "the first half")
    assert site.paths() == sorted(paths[:400])

    server.client.rpush(KEY, *map(site.url, paths[400:]))
    site.wait_for(450)
    workers[0].kill()
    wait_until(lambda: server.client.llen("shop:items") >= 800, "the second half")
    workers[1].signal(signal.SIGINT)
    workers[1].wait(exits=130)
    assert paths_of(map(json.loads, server.client.lrange("shop:items", 0, -1))) == sorted(paths)


def test_max_idle_ends_a_site_crawl_and_the_same_command_takes_later_seeds(site, cli, server):
    site.routes = {"/a": page("/shared"), "/b": page("/shared")}
    command = ("--state", server.url, "--name", "shop", *WAIT, "--max-idle", 1)
    server.client.rpush(KEY, site.url("/a"))
    cli.crawl(*command)
    assert cli.paths() == ["/a", "/shared"]

    server.client.rpush(KEY, site.url("/a"), site.url("/b"))
    cli.crawl(*command)
    assert cli.paths() == site.paths() == ["/a", "/b", "/shared"]


def test_a_short_max_idle_does_not_leave_seeds_that_were_there_all_along(
    site, silkline, server, waiting
):
    server.client.rpush(KEY, *["not a seed"] * 500, site.url("/good"))
    silkline.run(*waiting, "-o", OUTPUT, "--max-idle", 0.001, "--max-failed", 100)
    assert silkline.paths() == ["/good"]


def test_a_seed_from_redis_does_not_open_a_private_address(site, cli, server):
    server.client.rpush("crawl:start_urls", site.url())
    cli.crawl("--state", server.url, "--wait", "--max-idle", 1, exits=1)
    assert not site.count()
    assert [each["kind"] for each in cli.skipped("--state", server.url)] == ["private"]


def test_add_feeds_a_worker_that_waits_on_sqlite(site, silkline, cli, tmp_path):
    site.routes["/added"] = page("/linked")
    running = silkline.start_crawl(site.url(), "--wait")
    site.wait_for(path="/")
    assert ": 1." in cli.run("add", site.url("/added"), site.url()).stderr
    output = tmp_path / OUTPUT
    wait_until(lambda: output.exists() and output.read_text().count("\n") == 3, "the added pages")
    running.signal(signal.SIGTERM)
    running.wait(exits=143)

    assert "No worker is running" in cli.run("add", site.url("/later")).stderr
    cli.crawl(site.url())
    assert silkline.paths() == site.paths() == ["/", "/added", "/later", "/linked"]


def test_seed_key_needs_redis(site, cli):
    assert "--seed-key" in cli.crawl(site.url(), "--wait", "--seed-key", "k", exits=2).stderr
