"""Where a crawl may go. libcurl takes every *.localhost name for loopback by itself."""

import pytest

from support.site import ROBOTS, page, redirect

HOME = "shop.localhost"
WWW = "www.shop.localhost"
BLOG = "blog.shop.localhost"
OTHER = "other.localhost"


def hosts_asked(site):
    return {hit.headers["Host"].partition(":")[0] for hit in site.hits()}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], {HOME, WWW}),
        (["--scope", "domain"], {HOME, WWW, BLOG}),
        (["--scope", "any"], {HOME, WWW, BLOG, OTHER, "not" + HOME}),
    ],
    ids=["host", "domain", "any"],
)
def test_only_hosts_in_scope_are_asked(site, cli, options, expected):
    links = [site.url(f"/{host}", host=host) for host in (WWW, BLOG, OTHER, "not" + HOME)]
    site.routes["/"] = page(*links)
    site.fallback = page()
    cli.crawl(site.url(host=HOME), "--allow-private", *options)
    assert hosts_asked(site) == expected
    assert len(cli.items()) == len(expected)


def test_another_port_is_another_host(site, make_site, cli):
    neighbour = make_site({"/": page()})
    site.routes["/"] = page(neighbour.url())
    cli.crawl(site.url())
    assert neighbour.count() == 0


def test_prefix_scope_stays_under_the_seed(site, cli):
    site.routes["/docs/"] = page("a", "deep/b", "/", "/blog/", "/docs-old/", "../about")
    site.fallback = page()
    cli.crawl(site.url("/docs/"), "--scope", "prefix")
    assert site.paths() == ["/docs/", "/docs/a", "/docs/deep/b"]


def test_exclude_wins_over_include_and_neither_drops_the_seed(site, cli):
    site.routes["/"] = page("/docs/a", "/docs/draft-b", "/blog/c")
    site.fallback = page()
    cli.crawl(site.url(), "--include", "/docs/", "--exclude", "draft")
    assert cli.paths() == site.paths() == ["/", "/docs/a"]


def test_a_redirect_out_of_scope_is_skipped_unasked(site, make_site, cli):
    outside = make_site({"/": page()})
    site.routes = {"/": page("/away"), "/away": redirect(outside.url())}
    cli.crawl(site.url())
    assert outside.count() == 0
    assert [skipped["kind"] for skipped in cli.skipped()] == ["scope"]


def test_a_seeds_own_redirect_stays_in_scope(site, make_site, cli):
    moved = make_site({"/": page("/a"), "/a": page()})
    site.routes["/"] = redirect(moved.url(host=OTHER), 301)
    cli.crawl(site.url(), "--allow-private")
    assert [hit.path for hit in moved.hits()] == [ROBOTS, "/", "/a"]
    assert cli.paths() == ["/", "/a"]


def test_extra_headers_go_only_to_the_seeds_origin(site, make_site, cli):
    outside = make_site(fallback=page())
    site.routes = {"/": page(outside.url("/a"), "/away"), "/away": redirect(outside.url("/b"))}
    cli.crawl(site.url(), "--scope", "any", "-H", "X-Team: blue")
    assert site.hits("/away")[0].headers["X-Team"] == "blue"
    assert outside.paths() == ["/a", "/b"]
    assert not any("X-Team" in hit.headers for hit in outside.hits())
