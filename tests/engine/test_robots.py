"""robots.txt, by RFC 9309."""

import pytest

from support.site import ROBOTS, Reply, hub, in_turn, page, plain, redirect

NO_PRIVATE = plain("User-agent: *\nDisallow: /private\n")


@pytest.fixture
def site(make_site):
    return make_site({"/": page("/public", "/private"), "/public": page(), "/private": page()})


def test_robots_txt_is_read_first_and_once_and_its_refusals_are_listed(site, cli):
    site.routes[ROBOTS] = NO_PRIVATE
    cli.crawl(site.url())
    assert [hit.path for hit in site.hits()] == [ROBOTS, "/", "/public"]
    [skipped] = cli.skipped()
    assert (skipped["url"], skipped["kind"]) == (site.url("/private"), "robots")


def test_the_crawlers_own_group_and_the_longest_rule_win(site, cli):
    site.routes[ROBOTS] = plain(
        "User-agent: *\nDisallow: /\n\n"
        "User-agent: Silkline\nDisallow: /a\nAllow: /a/open\nDisallow: /*.php$\n"
    )
    site.routes["/"] = page("/a/shut", "/a/open", "/b.php", "/b.php?x")
    site.fallback = page()
    cli.crawl(site.url())
    assert site.paths() == ["/", "/a/open", "/b.php?x"]


def test_a_given_user_agent_is_sent_and_picks_its_own_group(site, cli):
    site.routes[ROBOTS] = plain("User-agent: shopbot\nDisallow: /private\n")
    cli.crawl(site.url(), "--user-agent", "shopbot/2.0")
    assert {hit.headers["User-Agent"] for hit in site.hits()} == {"shopbot/2.0"}
    assert site.paths() == ["/", "/public"]


def test_a_redirect_into_a_rule_is_not_followed(site, cli):
    site.routes |= {ROBOTS: NO_PRIVATE, "/": page("/door"), "/door": redirect("/private")}
    cli.crawl(site.url())
    assert site.paths() == ["/", "/door"]


def test_a_redirected_robots_txt_holds(site, cli):
    site.routes |= {ROBOTS: redirect("/rules.txt", 301), "/rules.txt": NO_PRIVATE}
    cli.crawl(site.url())
    assert site.paths() == ["/", "/public", "/rules.txt"]


@pytest.mark.parametrize("answer", [Reply(403), page()], ids=["403", "html"])
def test_a_site_without_rules_allows_everything(site, cli, answer):
    site.routes[ROBOTS] = answer
    cli.crawl(site.url())
    assert cli.paths() == ["/", "/private", "/public"]


@pytest.mark.parametrize("trouble", [503, 429])
def test_pages_are_held_back_until_the_rules_arrive_and_none_is_lost(site, cli, trouble):
    site.routes[ROBOTS] = in_turn(*[Reply(trouble)] * 3, NO_PRIVATE)
    cli.crawl(site.url(), "--retries", 1)
    assert [hit.path for hit in site.hits()] == [ROBOTS] * 4 + ["/", "/public"]
    assert cli.paths() == ["/", "/public"]


def test_pages_fail_unasked_when_the_rules_never_arrive(site, cli):
    site.routes[ROBOTS] = Reply(500)
    cli.crawl(site.url(), "--patience", 0.4, exits=1)
    assert site.paths() == []
    [failure] = cli.failures()
    assert (failure["url"], failure["kind"]) == (site.url(), "host_down")


def test_a_forbidden_seed_is_an_unhealthy_crawl_that_names_robots_txt(site, cli):
    site.routes[ROBOTS] = plain("User-agent: *\nDisallow: /\n")
    result = cli.crawl(site.url(), exits=1)
    assert site.paths() == []
    assert "robots" in result.stderr


def test_crawl_delay_slows_the_host(site, silkline):
    site.routes = hub(4) | {ROBOTS: plain("User-agent: *\nCrawl-delay: 0.4\n")}
    silkline.crawl(site.url())
    _, first, *_, last = site.hits()
    assert last.start - first.start >= 3 * 0.4 - 0.2


def test_ignore_robots_fetches_forbidden_pages(site, cli):
    site.routes[ROBOTS] = NO_PRIVATE
    cli.crawl(site.url(), "--ignore-robots")
    assert cli.paths() == ["/", "/private", "/public"]
