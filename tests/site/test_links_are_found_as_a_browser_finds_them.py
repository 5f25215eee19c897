"""Sloppy links lead where they lead in a browser."""

import pytest

from silkline import Response
from silkline.rules import urls
from support.site import Reply, page

HOME = "http://shop.localhost/dir/page?q=1"


def links_of(markup):
    return [
        url.removeprefix("http://shop.localhost") for url in Response(HOME, markup.encode()).links()
    ]


def test_every_kind_of_link_is_followed_and_bad_ones_are_counted(site, cli):
    site.routes = {
        "/": page(" \t\n/a\r\n ", "x\\..\\d\\a.html", "http://[your-ip/", "//localhost:abc/")
        + page("/based", "/frames", "/refresh", "/quiet", "/header", "/100%", "/a b|c?d e", "/%c3")
        + '<map><area href="/area"></map><iframe src="/iframe"></iframe><img src="/image">'
        + '<svg><a xlink:href="/svg">svg</a></svg><!-- <a href="/comment"> -->',
        "/based": '<base href="/docs/"><a href="a">a</a>',
        "/frames": '<frameset><frame src="/frame"></frameset>',
        "/refresh": '<meta content="0;url=next" http-equiv="refresh">',
        "/quiet": '<noscript><meta content="0;url=never" http-equiv="refresh"></noscript>',
        "/header": Reply(headers={"Refresh": "5; URL='/later'"}, body=page()),
    }
    site.fallback = page()
    cli.crawl(site.url())
    found = ["/a", "/d/a.html", "/docs/a", "/area", "/iframe", "/svg", "/frame", "/next", "/later"]
    odd = ["/100%", "/a%20b|c?d%20e", "/%c3"]
    assert site.paths() == cli.paths() == sorted([*site.routes, *found, *odd])
    assert cli.status()["counters"]["links/malformed"] == 2


def test_an_odd_host_is_asked_for_by_the_name_a_browser_uses(site, cli):
    names = {"💩": "xn--ls8h", "a_b": "a_b", "ab--cd": "ab--cd", "faß": "xn--fa-hia", "UP": "up"}
    links = [site.url("/page", host=f"{name}.localhost") for name in names]
    site.routes = {"/": page(*links), "/page": page()}
    cli.crawl(site.url(), "--scope", "any", "--allow-private")
    asked = {hit.headers["Host"] for hit in site.hits("/page")}
    assert asked == {f"{name}.localhost:{site.port}" for name in names.values()}


def test_tracking_and_session_parameters_do_not_make_a_page_new(site, cli):
    same = ["?id=1", "?utm_source=x&id=1", "?id=1&fbclid=y", "?PHPSESSID=z&id=1", "?id=%31"]
    same += [";jsessionid=A1?id=1", f"?id=1&sid={'a' * 32}"]
    others = ["/p?id=2", "/p?id=1&ref=b", "/p?id=1&sid=7"]
    site.routes["/"] = page(*(f"/p{each}" for each in same), *others)
    site.fallback = page()
    cli.crawl(site.url())
    assert site.paths() == sorted(["/", "/p?id=1", *others])


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<A HREF=a>", ["/dir/a"]),
        ('<a href="?p=2"><a href="">', ["/dir/page?p=2", "/dir/page?q=1"]),
        ('<a href="/a?b=1&copy=2&amp;c=3">', ["/a?b=1&copy=2&c=3"]),
        ('<a href="/a\nb\tc">', ["/abc"]),
        ('<a href="../../../a">', ["/a"]),
        ('<a href="http:a"><a href="http:?u=http://b">', ["/dir/a", "/dir/page?u=http://b"]),
        ('<a href="HTTP://me:pw@SHOP.localhost:80/a">', ["/a"]),
        ('<a href="a"><base target=_top><base href="/one/"><base href="/two/">', ["/one/a"]),
        ('<base href="http://["><a href="a">', ["/dir/a"]),
        ('<svg><base xlink:href="/no/"></svg><a href="a">', ["/dir/a"]),
        ('<a href="file:///a"><a href="ftp://shop.localhost/"><a href=" JavaScript:f()">', []),
        ('<script>"<a href=a>"</script><textarea><a href=b></textarea><template><a href=c>', []),
        ("<iframe src></iframe><meta http-equiv=refresh content=30>", []),
        ("<meta http-equiv=REFRESH content=\"0.5 , URL = 'a b'c\">", ["/dir/a%20b"]),
        ('<meta name=x http-equiv=refresh content="0; /a">', ["/a"]),
        ('<meta http-equiv=refresh content="soon; url=/a">', []),
    ],
)
def test_markup_gives_the_links_that_the_standard_says(markup, expected):
    assert links_of(markup) == expected


def test_the_next_page_may_be_named_only_in_the_head():
    head = '<link rel="Next" href=/2><link rel="prev" href=/0><link rel="stylesheet" href=/next>'
    assert Response("http://a.test/1", head).links() == ["http://a.test/2", "http://a.test/0"]


def test_a_run_keeps_the_rule_for_urls_that_it_began_with(site, cli, state, monkeypatch):
    talks = ["/t?SessionID=11", "/t?SessionID=12"]
    site.routes = {"/": page(talks[0], "/more"), "/more": page(*talks)}
    site.routes |= dict.fromkeys(talks, page())
    command = site.url(), "--state", state
    with monkeypatch.context() as earlier:
        earlier.setattr(urls, "RULE", 1)
        cli.crawl(*command, "--max-pages", 1)
    cli.run("add", site.url("/t?SessionID=13"), "--state", state)
    cli.crawl(*command)
    assert cli.paths() == ["/", "/more", talks[0]]
    cli.crawl(*command, "--again")
    assert cli.paths() == ["/", "/more", *talks]
