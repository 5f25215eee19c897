"""Hosts that go down during a crawl, and seeds that were never up."""

import time

from support.command import paths_of
from support.site import Gate, hub, page


def start_and_take_down(site, silkline, *options):
    """Start a crawl of 20 pages and take the site down once it has served the first."""
    site.routes = hub(20)
    gate = Gate(page())
    site.routes |= dict.fromkeys(site.routes.keys() - {"/"}, gate)
    crawl = silkline.start_crawl(site.url(), *options)
    site.wait_for(3)
    site.down()
    gate.open()
    return crawl


def test_a_short_outage_loses_no_page(site, silkline):
    crawl = start_and_take_down(site, silkline, "--retries", 1)
    time.sleep(1)  # Long enough for every page to use up its attempts, were they counted.
    site.up()
    crawl.wait()
    assert silkline.paths() == sorted(site.routes)


def test_past_its_patience_a_host_fails_as_down_and_can_be_retried_later(site, silkline, cli):
    start_and_take_down(site, silkline, "--patience", 0.5).wait(exits=1)
    failures = silkline.failures()
    assert paths_of(failures) == sorted(site.routes.keys() - {"/"})
    assert {failure["kind"] for failure in failures} == {"host_down"}

    site.up()
    cli.crawl(site.url(), "--retry-failed")
    assert silkline.paths() == sorted(site.routes)


def test_a_seed_that_refuses_connections_fails_without_waiting_out_the_patience(site, cli):
    site.down()
    result = cli.crawl(site.url(), "--patience", 3600, exits=1)
    assert "connect" in result.stderr.lower()
    [failure] = cli.failures()
    assert (failure["url"], failure["kind"]) == (site.url(), "connect")


def test_a_seed_whose_name_does_not_resolve_fails_as_dns(silkline):
    # libcurl refuses .onion names by itself, so no resolver is asked.
    result = silkline.crawl("http://mistyped.onion/", "--patience", 3600, exits=1)
    assert "mistyped.onion" in result.stderr
    assert [failure["kind"] for failure in silkline.failures()] == ["dns"]


def test_a_dead_seed_does_not_stop_the_others(site, make_site, cli):
    dead = make_site()
    dead.down()
    site.routes = hub(30)
    cli.crawl(dead.url(), site.url())
    assert cli.paths() == sorted(site.routes)
    assert [failure["url"] for failure in cli.failures()] == [dead.url()]
