"""--login and --cookies, and the links that a session leaves alone."""

import json
from pathlib import Path
from urllib.parse import parse_qs

import pytest

from support.command import QUICK, json_lines
from support.site import Reply, page, redirect

PASSWORD = "s3cret &=é"
FORM = """<form action=/search><input name=q></form><p class=error>{}</p>
<form method=post><input type=hidden name=csrf value=t0ken>
<input name=user><input type=password name=pass><button>Log in</button></form>"""
PAGES = [f"/page/{n}" for n in range(8)]


class Club:
    """Its sessions all end once it has served `ends_after` pages."""

    def __init__(self, site):
        self.site, self.sessions, self.logins, self.ends_after = site, set(), 0, None
        self.wall = lambda hit: redirect(f"/login?next={hit.path}")
        self.links = [*PAGES, "/logout"]
        site.routes = {"/login": self.login, "/robots.txt": Reply(404)}
        site.fallback = self.serve
        self.options = "--login", site.url("/login"), "--login-field", "user=jo"

    def login(self, hit):
        if hit.method == "GET":
            return FORM.format("")
        if parse_qs(hit.body.decode()) != {"csrf": ["t0ken"], "user": ["jo"], "pass": [PASSWORD]}:
            return FORM.format("No such member.")
        self.logins += 1
        self.sessions.add(f"sid={self.logins}")
        return Reply(303, {"Location": "/", "Set-Cookie": f"sid={self.logins}"})

    def serve(self, hit):
        if hit.path.startswith("/login"):
            return self.login
        if hit.path == self.ends_after:
            self.sessions, self.ends_after = set(), None
        if hit.headers["Cookie"] not in self.sessions:
            return self.wall
        return '<meta name="robots" content="none">' + page(*self.links, title=hit.path)

    def logging_in(self, password=PASSWORD):
        return *self.options, "--login-field", f"pass={password}"


@pytest.fixture
def club(site):
    return Club(site)


WALLS = {
    "redirect": lambda hit: redirect(f"/login?next={hit.path}"),
    "sign-on": lambda hit: redirect("/sso/start"),
    "form in place": FORM.format(""),
    "401": Reply(401),
    "403": Reply(403),
    "a guest's page": page("/login", title="For guests"),
}


@pytest.mark.parametrize("wall", WALLS)
def test_a_session_that_ends_costs_no_page(club, site, cli, wall):
    club.wall, club.ends_after = WALLS[wall], "/page/3"
    cli.crawl(site.url(), *club.logging_in())
    assert sorted(item["title"] for item in cli.items()) == ["/", *PAGES]
    assert club.logins == 2
    assert [(line["kind"], line["url"]) for line in cli.skipped()] == [
        ("logout", site.url("/logout"))
    ]


def test_a_fleet_logs_in_again_once_and_stores_no_password(club, site, silkline, state):
    club.ends_after = PAGES[-1]
    result = silkline.crawl(site.url(), *club.logging_in(), "--state", state, "--workers", 2)
    assert (silkline.paths(), club.logins) == (["/", *PAGES], 2)
    kept = b"".join(path.read_bytes() for path in Path().glob(".silkline/*"))
    assert b"s3cret" not in kept + result.stderr.encode()


def test_pages_that_a_member_may_not_see_cost_no_login(club, site, cli):
    barred = [f"/staff/{n}" for n in range(6)]
    site.routes |= dict.fromkeys(barred, club.wall) | {"/blog": page("/login")}
    club.links += [*barred, "/blog"]
    cli.crawl(site.url(), *club.logging_in(), "--max-failed", 50)
    assert (cli.paths(), club.logins) == (["/", "/blog", *PAGES], 1)
    assert [line["status"] for line in cli.failures()] == [403] * 6


@pytest.mark.parametrize("way", ["login", "cookies"])
def test_a_crawl_that_is_only_a_guest_is_unhealthy(club, site, cli, way):
    site.routes["/login"] = lambda hit: redirect("/") if hit.body else FORM
    club.wall = lambda hit: page("/login", *PAGES, title=hit.path)
    options = club.logging_in() if way == "login" else save("old")
    assert "offer to log in" in cli.crawl(site.url(), *options, exits=1).stderr


def test_a_cache_keeps_members_apart_and_no_login(club, site, cli):
    club.wall = page(title="For guests")
    cli.crawl(site.url(), "--cache", "kept")
    cli.crawl(site.url(), "--cache", "kept", *club.logging_in(), "--overwrite")
    assert cli.paths() == ["/", *PAGES]
    assert not [
        path for path in Path("kept").rglob("*") if path.is_file() and b"t0ken" in path.read_bytes()
    ]


def test_another_member_does_not_resume_the_crawl(club, site, cli):
    cli.crawl(site.url(), *club.logging_in(), "--name", "club", "--max-pages", 2)
    other = *club.logging_in(), "--login-field", "user=bo", "--name", "club"
    assert "a different crawl" in cli.crawl(site.url(), *other, exits=2).stderr


def test_fetch_and_check_log_in_too(club, site, cli):
    result = cli.run("fetch", site.url(PAGES[0]), "--fields", "title", *club.logging_in(), *QUICK)
    assert json_lines(result.stdout) == [{"title": PAGES[0]}]
    site.routes[PAGES[1]] = Reply(404)
    result = cli.run("check", site.url(), *club.logging_in(), *QUICK, exits=1)
    assert [item["url"] for item in json_lines(result.stdout)] == [site.url(PAGES[1])]
    assert not site.count("/logout")


@pytest.mark.parametrize(
    ("login", "field", "said"),
    [
        (None, "pass=wrong", "No such member."),
        (None, "password=wrong", "has no field 'password'; it has user, pass"),
        (page(), "pass=wrong", "there is no login form"),
        (FORM.replace("method=post", ""), "pass=wrong", "not one that a browser posts"),
        (
            lambda hit: "<input autocomplete=one-time-code>" if hit.body else FORM,
            "pass=wrong",
            "one-time code",
        ),
    ],
)
def test_a_login_that_fails_says_why_and_crawls_nothing(club, site, cli, login, field, said):
    site.routes["/login"] = login or club.login
    result = cli.crawl(site.url(), *club.options, "--login-field", field, exits=3)
    assert said in result.stderr
    assert "wrong" not in result.stderr + "".join(site.paths())
    assert not site.count("/")


def test_a_field_needs_a_login_and_a_name(site, cli):
    assert "go together" in cli.refusal("crawl", site.url(), "--login-field", "a=b")
    said = cli.refusal("crawl", site.url(), "--login", site.url(), "--login-field", "hunter2")
    assert "NAME=VALUE" in said
    assert "hunter2" not in said


def test_links_that_act_are_listed_unless_a_pattern_names_them(site, cli):
    acting = ["/7/delete/", "/bye", "/x?op=3", "/y", "/7/cancel"]
    home = """<a href=/7/delete/>7</a> <a href=/bye>Bye</a> <a href="/x?op=3">Sign out</a>
    <a href=/y data-method=put>Go</a> <a href=/7/cancel>Terms</a>
    <a href=/how-to-delete-a-user>?</a>"""
    site.routes, site.fallback = {"/": home, "/bye": redirect("/logout")}, page()
    site.routes["/robots.txt"] = Reply(404)
    cli.crawl(site.url(), "-H", "Cookie: a=1", "--include", "/.*", "--include", "cancel")
    assert site.paths() == ["/", "/7/cancel", "/bye", "/how-to-delete-a-user"]
    assert {line["url"] for line in cli.skipped()} == set(
        map(site.url, ["/7/delete/", "/logout", "/x?op=3", "/y"])
    )
    cli.crawl(site.url(), "--overwrite")
    assert set(acting) <= set(site.paths())


def save(sid, others=()):
    cookies = [{"name": "sid", "value": sid, "domain": "127.0.0.1"}, *others]
    Path("cookies.json").write_text(json.dumps(cookies))
    return "--cookies", "cookies.json"


def test_cookies_that_run_out_can_be_replaced(club, site, cli, state):
    club.sessions = {"sid=new"}
    command = site.url(), "--state", state
    result = cli.crawl(*command, *save("old"), exits=3)
    assert "the cookies do not log in" in result.stderr
    club.ends_after = PAGES[4]
    assert "have run out" in cli.crawl(*command, *save("new"), exits=3).stderr
    club.sessions = {"sid=newer"}
    cli.crawl(*command, *save("newer"))
    assert cli.paths() == ["/", *PAGES]


def test_a_resume_keeps_what_the_site_has_set_since(site, cli, state):
    site.routes = {"/": Reply(headers={"Set-Cookie": "sid=new"}, body=page("/a")), "/a": page()}
    command = site.url(), "--state", state, *save("old")
    cli.crawl(*command, "--max-pages", 1)
    cli.crawl(*command)
    assert [site.hits(path)[0].headers["Cookie"] for path in ("/", "/a")] == ["sid=old", "sid=new"]


def test_a_browsers_other_cookies_stay_at_home(site, make_site, cli):
    other = make_site({"/": page()}, address="127.0.0.2")
    site.routes = {"/": page(other.url())}
    options = save("1", [{"name": "mail", "value": "2", "domain": "127.0.0.2"}])
    cli.run("check", site.url(), "--external", "--allow-private", *options, *QUICK)
    assert other.hits("/")[0].headers["Cookie"] is None
    assert "none is for a.localhost; they are for 127.0.0.1, 127.0.0.2" in cli.refusal(
        "crawl", "a.localhost", *options
    )


def test_a_cookie_that_the_site_sets_replaces_the_one_in_a_header(site, cli):
    set_cookies = {"Set-Cookie": ["sid=new", "lang=fr; Path=/fr"]}
    site.routes = {"/": Reply(headers=set_cookies, body=page("/a")), "/a": page()}
    cli.crawl(site.url(), "-H", "Cookie: sid=old; lang=en")
    assert sorted(site.hits("/a")[0].headers["Cookie"].split("; ")) == ["lang=en", "sid=new"]
