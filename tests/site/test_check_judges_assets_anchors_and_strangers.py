"""`check` with --assets, --fragments and --external, and what it leaves unjudged."""

import sys

import pytest

from silkline import Check
from support.command import QUICK, json_lines
from support.site import ROBOTS, Gate, Reply, page, redirect

IMAGE = Reply(headers={"Content-Type": "image/png"}, body=b"\x89PNG")
CHALLENGE = Reply(403, {"cf-mitigated": "challenge"})


def check(cli, site, *options, exits=1):
    """The broken links, by their paths."""
    result = cli.run("check", site.url(), *QUICK, *options, exits=exits)
    items = json_lines(result.stdout)
    found = {item["url"].removeprefix(site.url("")): item for item in items}
    assert len(found) == len(items)
    return found


def listed(cli, kind):
    return sorted(line["url"] for line in cli.skipped() if line["kind"] == kind)


def test_every_kind_of_asset_is_tried_and_none_is_downloaded(site, cli):
    site.routes = {
        "/": """<link rel=stylesheet href=a.css><link rel=preconnect href=/no>
        <script src=b.js></script>
        <img src=ok.png alt=Fine srcset="c.png 1x,w_1,h_2.png 2x, data:image/png;base64,AA 3x">
        <picture><source srcset=d.webp></picture><video poster=e.jpg><source src=f.mp4></video>
        <a href=g.png><img src=g.png alt=Map></a><img src=picky.png><img src=soft.png><img src="">
        <img src=http://cdn.localhost/h.png>""",
        "/ok.png": IMAGE,
        "/w_1,h_2.png": IMAGE,
        "/picky.png": lambda hit: Reply(405) if hit.method == "HEAD" else IMAGE,
        "/soft.png": page(),
    }
    assert list(check(cli, site)) == ["/g.png"]
    found = check(cli, site, "--assets", "--fresh", "--name", "assets")
    assert sorted(found) == ["/a.css", "/b.js", "/c.png", "/d.webp", "/e.jpg", "/f.mp4", "/g.png"]
    assert (found["/g.png"]["linked_from"], found["/g.png"]["link_texts"]) == (
        [site.url()],
        ["Map"],
    )
    assert [hit.method for hit in site.hits("/ok.png")] == ["HEAD"]
    assert site.hits("/picky.png")[1].headers["Range"] == "bytes=0-1023"
    assert site.url("/soft.png") in [line["url"] for line in cli.skipped("--name", "assets")]


def test_a_link_to_an_anchor_that_is_missing_is_broken(site, make_site, cli, state):
    other = make_site({"/": "<h1 id=user-content-setup>Setup</h1>"})
    fine = "/a#here /a#old /a#caf%C3%A9 /a#café /a#TOP /a# /a#:~:text=x /a#here:~:text=x /a#/cart"
    fine += " /a#!cart /a#page=2 /moved#here /b.pdf#nowhere /app#x /jump#here"
    site.routes = {
        "/": page(
            *fine.split(), "/a#lost", "/moved#lost", "#self", "/gone#x", other.url("/#setup")
        ),
        "/a": "<p id=here><a name=old></a><p id=café><a href='#lost'>Here</a>"
        + page(other.url("/#no")),
        "/moved": redirect("/a"),
        "/b.pdf": Reply(headers={"Content-Type": "application/pdf"}),
        "/app": '<div id="root"></div><script src="app.js"></script>',
        "/jump": '<meta http-equiv="refresh" content="0; url=/a">',
    }
    found = check(cli, site, "--fragments", "--external", "--state", state)
    assert sorted(found) == ["/#self", "/a#lost", "/gone", "/moved#lost", other.url("/#no")]
    assert found["/a#lost"] == {
        "url": site.url("/a#lost"),
        "status": None,
        "error": "no_anchor: the page has no anchor 'lost'",
        "linked_from": [site.url(), site.url("/a")],
        "link_texts": ["link", "Here"],
    }
    unjudged = [line["url"] for line in cli.skipped("--state", state) if line["kind"] == "unjudged"]
    assert unjudged == [site.url("/app#x")]


def test_what_cannot_be_judged_is_listed_apart(site, make_site, cli):
    answers = Reply(429, {"Retry-After": "3000"}), Reply(403), Reply(999), CHALLENGE
    others = [
        make_site({"/": answer}, address=f"127.0.0.{n}") for n, answer in enumerate(answers, 2)
    ]
    own = ["/large", "/cdn-cgi/l/email-protection", "/%7B%7Burl%7D%7D"]
    links = "/large", "/cdn-cgi/l/email-protection#1a707f5a7b346e7f696e", "/{{url}}"
    site.routes = {"/": page(*links, *(each.url() for each in others)), "/large": "x" * 3000}
    options = "--external", "--allow-private", "--max-size", 2000, "--patience", 0.2
    assert check(cli, site, *options, exits=0) == {}
    assert listed(cli, "unjudged") == sorted([*map(site.url, own), *(e.url() for e in others)])


def test_a_site_that_lets_no_check_in_is_not_passed(site, cli):
    site.routes = {"/": CHALLENGE}
    result = cli.run("check", site.url(), "--patience", 0.2, *QUICK, exits=1)
    assert result.stdout == ""
    assert "could not be checked: 1" in result.stderr
    assert "broken links" not in result.stderr


@pytest.mark.parametrize("silent", [ROBOTS, "pages"])
def test_a_silent_outside_host_is_asked_only_a_few_times(site, make_site, cli, silent):
    gate = Gate(page())
    other = make_site({} if silent == ROBOTS else {ROBOTS: Reply(404)}, fallback=gate)
    site.routes = {"/": page(*(other.url(f"/{n}") for n in range(20)))}
    options = "--external", "--timeout", 0.6, "--patience", 0.3
    found = check(cli, site, *options, exits=int(silent == ROBOTS))
    gate.open()
    assert len(found) + len(listed(cli, "unjudged")) == 20
    assert other.count() <= 6


def test_only_outside_hosts_get_less_patience(site):
    spider = Check(site.url("/docs/"), scope="prefix", external=True)
    spider.settings = spider.settings.replace(timeout=60)
    own, other = (spider.settings_at(url, site.url()) for url in (site.url("/a"), "http://b.test/"))
    assert (own.patience, other.patience, other.timeout) == (120, 5, 60)


def test_at_a_terminal_the_links_are_grouped_by_page(site, cli, monkeypatch):
    menu = "<a href=/about>About</a>"
    site.routes = {f"/{n}": menu for n in range(5)} | {
        "/": page(*(f"/{n}" for n in range(5)), "/{{x}}"),
        "/1": f"{menu}<a href=/lost>Lost \x1b[31mit</a>",
    }
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda stream: stream is sys.stdout)
    shown = cli.run("check", site.url(), *QUICK, exits=1).stdout
    assert shown.replace(site.url(""), "").splitlines() == [
        *("Broken links: 2", ""),
        *("/1", r'  /lost  "Lost \x1b[31mit"', "    HTTP 404 Not Found", ""),
        *("/0 and 4 other pages", '  /about  "About"', "    HTTP 404 Not Found", ""),
        *("Could not be judged: 1", ""),
        *(
            "/",
            '  /%7B%7Bx%7D%7D  "link"',
            "    only a script can make an address of this link",
            "",
        ),
    ]


def test_an_audit_has_every_redirect_and_no_session(site, cli):
    headers = {"X-Robots-Tag": "noarchive", "Set-Cookie": "sid=1; Secure", "Vary": ["A", "B"]}
    site.routes = {
        "/": page("/a", "/old", "/older"),
        "/a": Reply(headers=headers, body='<meta name=robots content="NOINDEX">', delay=0.05),
        "/old": redirect("/a", 301),
        "/older": redirect("/b"),
        "/b": page(),
    }
    cli.crawl(
        site.url(), "--fields=url,status,headers,redirects,robots,seconds", "--ignore-meta-robots"
    )
    rows = {item.pop("url").removeprefix(site.url("")): item for item in cli.items()}
    assert (rows["/a"]["robots"], rows["/"]["robots"]) == ("noarchive, noindex", None)
    assert rows["/a"]["seconds"] >= 0.05
    assert (
        rows["/a"]["headers"].items() >= {"set-cookie": "sid=***; Secure", "vary": "A, B"}.items()
    )
    assert {path: row["redirects"] for path, row in rows.items()} == {
        "/": [],
        "/a": [],
        "/b": [{"url": site.url("/older"), "status": 302, "location": site.url("/b")}],
        "/old": [{"url": site.url("/old"), "status": 301, "location": site.url("/a")}],
    }
