"""--depth, --max-pages and --max-time."""

import pytest

from support.site import Reply, endless, page, tree


def test_depth_zero_fetches_only_the_seed(site, cli):
    site.routes = tree(10)
    cli.crawl(site.url(), "--depth", 0)
    assert cli.paths() == site.paths() == ["/"]


@pytest.mark.parametrize("slow", ["/short", "/long1"])
def test_depth_gives_the_same_pages_whatever_order_replies_arrive_in(site, cli, slow):
    site.routes = {
        "/": page("/short", "/long1"),
        "/short": page("/meet"),
        "/long1": page("/long2"),
        "/long2": page("/meet"),
        "/meet": page("/edge"),
        "/edge": page("/beyond"),
        "/beyond": page(),
    }
    site.routes[slow] = Reply(body=site.routes[slow], delay=0.4)
    cli.crawl(site.url(), "--depth", 3, "--per-host", 8)
    depths = {"/": 0, "/short": 1, "/long1": 1, "/long2": 2, "/meet": 2, "/edge": 3}
    assert site.paths() == sorted(depths)
    assert {item["url"]: item["depth"] for item in cli.items()} == {
        site.url(path): depth for path, depth in depths.items()
    }


def test_max_pages_counts_for_one_invocation_and_leaves_the_run_resumable(site, cli):
    site.routes = tree(30)
    for expected in (7, 14):
        cli.crawl(site.url(), "--max-pages", 7, "--per-host", 8)
        assert len(cli.items()) == expected
    assert cli.status()["state"] == "paused"

    cli.crawl(site.url())
    assert cli.paths() == sorted(site.routes)


def test_max_pages_does_not_count_failed_requests(site, cli):
    good = [f"/good{n}" for n in range(5)]
    site.routes = {"/": page("/gone1", "/gone2", "/gone3", *good)} | dict.fromkeys(good, page())
    cli.crawl(site.url(), "--max-pages", 3)
    assert len(cli.items()) == 3


def test_max_time_ends_an_endless_crawl_with_its_output_readable(site, silkline):
    site.fallback = endless
    silkline.crawl(site.url(), "--max-time", 1.5, "--delay", 0.02)
    status = silkline.status()
    assert (status["state"], status["active"]) == ("paused", 0)
    assert status["pending"] > 0
    assert status["items"] == len(silkline.items()) > 0
