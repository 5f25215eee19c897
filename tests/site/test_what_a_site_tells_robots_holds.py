"""Sloppy robots.txt files, `noindex` and `nofollow`."""

import gzip

import pytest

from silkline.rules import robots
from silkline.rules.directives import directives
from support.site import ROBOTS, Reply, in_turn, page, plain, redirect

RULES = b"User-agent: *\nDisallow: /shut\n"
PAGES = {"/": page("/open", "/shut"), "/open": page(), "/shut": page()}
PADDING = b"# padding\n" * (robots.MAX_SIZE // 10)


def coded(coding, body):
    return Reply(headers={"Content-Type": "text/plain", "Content-Encoding": coding}, body=body)


def crawl_each(make_site, cli, answers):
    """The pages asked for on a site with each of the answers, all in one crawl."""
    sites = {name: make_site(PAGES | routes) for name, routes in answers.items()}
    cli.crawl(*(site.url() for site in sites.values()))
    return {name: [p for p in site.paths() if p in PAGES] for name, site in sites.items()}


def test_the_rules_hold_however_they_arrive(make_site, cli):
    answers = {
        "byte-order mark": plain(b"\xef\xbb\xbf" + RULES),
        "false gzip": coded("gzip", RULES),
        "false coding": coded("UTF-8", RULES),
        "gzip with stray bytes": coded("gzip", gzip.compress(RULES) + b"\n\n\n\n\n\n"),
        "typed as HTML": Reply(body=RULES),
        "Latin-1": plain(b"# caf\xe9\n" + RULES),
        "three 503s": in_turn(*[Reply(503)] * 3, plain(RULES)),
        "cut once": in_turn(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nUser", plain(RULES)),
        "cut in its headers": in_turn(b"HTTP/1.1 200 OK\r\nServ", plain(RULES)),
        "too long": plain(RULES + PADDING + b"Disallow: /open\n"),
        "too long, with CR": plain((RULES + PADDING).replace(b"\n", b"\r")),
    }
    routes = {name: {ROBOTS: answer} for name, answer in answers.items()}
    routes["five hops"] = {f"/{n}": redirect(f"/{n + 1}") for n in range(1, 5)}
    routes["five hops"] |= {ROBOTS: redirect("/1"), "/5": plain(RULES)}
    assert crawl_each(make_site, cli, routes) == {name: ["/", "/open"] for name in routes}


def test_everything_is_allowed_where_there_are_no_rules(make_site, cli):
    answers = [Reply(404, body=RULES), Reply(401), page(), plain(""), plain(bytes(range(256)))]
    answers += [redirect(ROBOTS), redirect("http://["), Reply(204)]
    routes = {n: {ROBOTS: answer} for n, answer in enumerate(answers)}
    assert crawl_each(make_site, cli, routes) == {n: sorted(PAGES) for n in routes}


@pytest.mark.parametrize("obeyed", [True, False])
def test_noindex_and_nofollow_hold_unless_switched_off(site, cli, obeyed):
    def meta(name, content):
        return f'<meta name="{name}" content="{content}">'

    routes = {
        "/noindex": meta("ROBOTS", "NoIndex") + page("/a"),
        "/nofollow": meta("silkline", "index, nofollow") + page("/b"),
        "/none": Reply(headers={"X-Robots-Tag": ["noarchive", "none"]}, body=page("/c")),
        "/other": Reply(
            headers={"X-Robots-Tag": "otherbot: noindex, nofollow"},
            body=meta("otherbot", "none") + '<a rel="nofollow" href="/d">',
        ),
    }
    site.routes, site.fallback = routes | {"/": page(*routes)}, page()
    cli.crawl(site.url(), *([] if obeyed else ["--ignore-meta-robots"]))
    written = ["/", "/a", "/d", "/nofollow", "/other"]
    assert cli.paths() == sorted(written + ([] if obeyed else ["/b", "/c", "/noindex", "/none"]))
    assert [line["kind"] for line in cli.skipped()] == ["noindex"] * 2 * obeyed


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("noindex nofollow", {"noindex", "nofollow"}),
        ("max-image-preview: none", set()),
        ("max-snippet:-1, noindex", {"noindex"}),
        ("unavailable_after: Friday, 25-Jun-30 15:00:00 GMT, nofollow", {"nofollow"}),
        ("otherbot: noindex, Silkline: nofollow", {"nofollow"}),
        ("noindex, otherbot: nofollow", {"noindex"}),
    ],
)
def test_a_header_is_read_for_what_it_says_to_this_crawler(header, expected):
    assert directives([], [header], "silkline") & {"noindex", "nofollow"} == expected
