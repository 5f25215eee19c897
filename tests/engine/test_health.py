"""A bad crawl says so: the health rules, exit statuses, `status` and `failures`."""

import pytest

from support.command import paths_of
from support.site import ROBOTS, Gate, Reply, hub, page, plain


def with_broken(routes, count, status=500):
    return routes | {f"/{number}": Reply(status) for number in range(1, count + 1)}


def test_a_broken_site_exits_1_and_once_mended_only_its_failures_are_fetched(site, cli):
    site.routes = with_broken(hub(30), 10)
    broken = sorted(f"/{number}" for number in range(1, 11))
    result = cli.crawl(site.url(), "--retries", 1, exits=1)
    assert "--retry-failed" in result.stderr
    assert paths_of(cli.failures()) == broken
    listing = cli.run("failures").stdout
    assert all(site.url(path) in listing for path in broken)
    before = cli.items()
    assert len(before) == 20

    site.routes = hub(30)
    site.forget()
    cli.crawl(site.url(), "--retries", 1, "--retry-failed")
    assert site.paths() == broken
    assert cli.paths() == sorted(site.routes)
    assert cli.items()[:20] == before
    status = cli.status()
    assert (status["healthy"], status["failed"], status["items"]) == (True, 0, 30)


@pytest.mark.parametrize(
    ("broken", "options", "exits"),
    [(1, [], 0), (2, [], 1), (2, ["--max-failed", 15], 0)],
    ids=["at the limit", "over it", "limit raised"],
)
def test_over_five_percent_of_failures_is_unhealthy(site, cli, broken, options, exits):
    site.routes = with_broken(hub(20), broken)
    cli.crawl(site.url(), "--retries", 0, *options, exits=exits)
    assert len(cli.items()) == 20 - broken


def test_dead_links_are_listed_but_do_not_make_a_crawl_unhealthy(site, cli):
    site.routes = {"/": page("/missing", "/gone"), "/gone": Reply(410)}
    cli.crawl(site.url())
    assert sorted(failure["status"] for failure in cli.failures()) == [404, 410]


def test_a_missing_seed_does_count_as_a_failure(site, cli):
    site.routes = hub(3)
    cli.crawl(site.url(), site.url("/missing"), exits=1)


def test_a_crawl_with_no_items_is_unhealthy(site, cli):
    site.routes["/"] = plain("not a page")
    cli.crawl(site.url(), exits=1)
    status = cli.status()
    assert (status["state"], status["healthy"], status["items"]) == ("finished", False, 0)


def test_min_items_raises_the_bar(site, cli):
    site.routes = hub(3)
    cli.crawl(site.url(), "--min-items", 4, exits=1)


@pytest.mark.parametrize(
    ("rule", "exits"),
    [
        ("status/404 > 1", 1),
        ("status/404 > 2", 0),
        ("status/200 < 9", 1),
        ("status/404 > 10%", 1),
        ("status/404 > 30%", 0),
    ],
)
def test_fail_if_judges_a_counter(site, cli, rule, exits):
    site.routes = with_broken(hub(10), 2, status=404)
    result = cli.crawl(site.url(), "--ignore-robots", "--fail-if", rule, exits=exits)
    if exits:
        assert rule.split()[0] in result.stderr


def test_status_accounts_for_every_request(site, cli):
    site.routes = with_broken(hub(10), 2, status=404)
    site.routes[ROBOTS] = plain("User-agent: *\nDisallow: /9\n")
    cli.crawl(site.url())
    status = cli.status()
    expected = {
        "state": "finished",
        "healthy": True,
        "pending": 0,
        "active": 0,
        "done": 7,
        "failed": 2,
        "skipped": 1,
        "items": 7,
    }
    assert {name: status[name] for name in expected} == expected
    assert status["counters"]["status/404"] == 2
    assert "finished" in cli.run("status").stdout.lower()


def test_status_reads_a_live_crawl(site, silkline):
    gate = Gate(page())
    site.routes = {"/": page("/slow"), "/slow": gate}
    crawl = silkline.start_crawl(site.url())
    site.wait_for(path="/slow")
    status = silkline.status()
    assert (status["state"], status["done"], status["active"]) == ("running", 1, 1)
    gate.open()
    crawl.wait()


def test_a_plain_404_is_a_result_of_fetch_and_not_an_error(site, cli):
    result = cli.run("fetch", site.url("/missing"))
    assert "404 Not Found" not in result.stderr
    assert "log/error" not in cli.status()["counters"]


@pytest.mark.parametrize("command", ["crawl", "fetch", "check"])
def test_again_is_not_suggested_where_it_is_implied(site, cli, command):
    summary = cli.run(command, site.url(), "--accept-status", 404, "--min-items", 0).stderr
    assert "sent to standard output" in summary
    assert "--again" not in summary


def test_fail_if_takes_every_counter_that_a_crawl_keeps(site, cli):
    site.routes = with_broken(hub(4), 1) | {"/2": plain("text"), "/3": page("/", "/missing")}
    cli.crawl(site.url(), "--sitemap", exits=1)
    rules = [f"--fail-if={name} < 0" for name in cli.status()["counters"]]
    cli.crawl(site.url(), "--sitemap", *rules, exits=1)
