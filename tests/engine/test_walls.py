"""A wall is seen within a few pages and waited out, and nothing else is taken for one."""

import itertools
import time
import uuid
from urllib.parse import quote

import pytest

from silkline import Blocked, Site, Spider, crawl
from support.command import OUTPUT
from support.site import ROBOTS, Reply, page, redirect

PAGES, FIRST_WALLED = 100, 60
JSON = {"Content-Type": "application/json"}


def words(number):
    """Text that differs from page to page in more than its digits."""
    return " ".join("word" + "ghijklmnop"[int(digit)] * (n + 1) for n, digit in enumerate(number))


def challenge(hit):
    text = f"Checking your browser for {hit.path}. Ray ID {uuid.uuid4()} at {time.ctime()}"
    return page(text=text) + f"<script>token = '{uuid.uuid4()}'</script>"


WALLS = {
    "login": lambda hit: redirect("/login"),
    "login with next": lambda hit: redirect(f"/login?next={quote(hit.path)}"),
    "403": lambda hit: Reply(403),
    "403 with Retry-After": lambda hit: Reply(403, {"Retry-After": "0.2"}),
    "401": lambda hit: Reply(401),
    "404": lambda hit: Reply(404),
    "empty": lambda hit: Reply(),
    "json": lambda hit: Reply(headers=JSON, body='{"error": "no"}'),
    "noindex": lambda hit: '<meta name="robots" content="noindex">' + words(hit.path[1:]),
    "challenge by header": lambda hit: Reply(403, {"cf-mitigated": "challenge"}, challenge(hit)),
    "challenge as 200": challenge,
}


class Shop:
    """A site whose pages can be put behind a wall, from some request on."""

    def __init__(self, site):
        self.site, self.wall = site, None
        site.fallback = self.answer

    def raise_wall(self, wall, after=FIRST_WALLED):
        self.wall, self._open_for, self.walled = wall, after, 0
        self._asked = itertools.count()
        self.site.forget()

    def answer(self, hit):
        if hit.path == ROBOTS:
            return Reply(404)
        if hit.path.startswith("/login"):
            return page(title="Log in")
        if self.wall and next(self._asked) >= self._open_for:
            self.walled += 1
            return self.wall(hit)
        links = [f"/{number}" for number in range(1, PAGES)] if hit.path == "/" else []
        return page(*links, text=words(hit.path[1:]))

    def crawl(self, **options):
        quick = {"delay": 0, "backoff": 0.05, "patience": 0.3, "per_host": 1}
        return crawl(Site(self.site.url()), output=OUTPUT, **quick | options)


@pytest.fixture
def shop(site):
    return Shop(site)


# A store has no part in telling walls apart, so Redis gets one of each way of knowing a wall.
ON_REDIS = "login", "403", "challenge by header", "challenge as 200"


@pytest.mark.parametrize(
    ("state", "wall"),
    [*(("sqlite", wall) for wall in WALLS), *(("redis", wall) for wall in ON_REDIS)],
    indirect=["state"],
)
def test_a_wall_is_held_and_spares_the_good_file(shop, silkline, state, wall, tmp_path):
    assert shop.crawl(state=state).items == PAGES
    good = (tmp_path / OUTPUT).read_bytes()
    shop.raise_wall(WALLS[wall])
    report = shop.crawl(state=state, again=True)

    let_out = 2 if wall == "challenge as 200" else 0
    assert report.counters["failed/blocked"] == report.failed == PAGES - FIRST_WALLED - let_out
    assert report.counters.get("walls/pages_let_out", 0) == let_out
    assert (report.exit_code, (tmp_path / OUTPUT).read_bytes()) == (1, good)
    assert shop.walled < 15

    shop.wall = None
    report = shop.crawl(state=state, retry_failed=True)
    if let_out:
        assert "--again" in report.problems[0]
        report = shop.crawl(state=state, again=True)
    assert report.healthy
    assert len(set(silkline.paths())) == len(silkline.paths()) == PAGES


@pytest.mark.parametrize("wall", ["login", "403", "challenge by header"])
@pytest.mark.parametrize("per_host", [2, 16])
def test_a_wall_that_goes_in_time_costs_no_page(shop, silkline, state, wall, per_host):
    def for_a_while(hit):
        if len(shop.site.probes()) >= 4:
            shop.wall = None
        return WALLS[wall](hit)

    shop.raise_wall(for_a_while)
    report = shop.crawl(state=state, patience=30, per_host=per_host)
    assert (report.healthy, report.failed, report.counters["walls/found"]) == (True, 0, 1)
    assert silkline.paths() == sorted(["/", *(f"/{number}" for number in range(1, PAGES))])


@pytest.mark.parametrize("overtakers", [1, 2])
@pytest.mark.parametrize("lull", [0, 0.8])
def test_a_wall_whose_first_replies_are_overtaken_costs_no_page(site, silkline, overtakers, lull):
    """/1 and /2 meet the wall, but pages sent after them come first. Then nothing comes a while."""
    paths = [f"/{number}" for number in range(1, 9)]

    def answer(hit):
        number = int(hit.path[1:])
        site.wait_for(2 + len(paths))  # all are on their way before any is answered
        if 2 < number <= 2 + overtakers:
            return page(title=["Kettles", "Pans"][number - 3])  # or they would be a streak too
        if hit.is_probe or site.count(hit.path) > 1:
            return page(text=words(hit.path[1:]))
        return Reply(302, {"Location": "/login"}, delay=0.03 if number <= 2 else 0.06 + lull)

    site.routes = {"/": page(*paths), "/login": page(), **dict.fromkeys(paths, answer)}
    report = crawl(Site(site.url()), output=OUTPUT, delay=0, backoff=0.05, per_host=16)
    assert report.healthy
    assert silkline.paths() == ["/", *paths]


@pytest.mark.parametrize(("wall", "let_out"), [("403", 0), ("challenge as 200", 2)])
def test_a_wall_that_is_gone_by_the_first_probe_is_not_taken_for_harmless(shop, wall, let_out):
    def three_times(hit):
        if shop.walled == 3:
            shop.wall = None
        return WALLS[wall](hit)

    shop.raise_wall(three_times)
    report = shop.crawl()
    assert (report.items, report.failed, report.healthy) == (PAGES, 0, not let_out)
    assert report.counters.get("walls/pages_let_out", 0) == let_out


def test_a_page_that_meets_two_short_walls_is_not_taken_to_be_blocked_alone(shop, site):
    refusals = [WALLS["challenge by header"]] * 2
    site.routes = {"/50": lambda hit: refusals.pop()(hit) if refusals else page()}
    report = shop.crawl()
    assert (report.healthy, report.items, report.failed) == (True, PAGES, 0)


def test_a_page_of_the_last_run_shows_a_wall_that_is_there_from_the_start(shop, site, state):
    def listed():
        return Site(*(site.url(f"/{number}") for number in range(1, 30)))

    options = {"output": OUTPUT, "state": state, "delay": 0, "patience": 0.2, "again": True}
    assert crawl(listed(), **options).healthy
    shop.raise_wall(challenge, after=0)
    report = crawl(listed(), **options)
    assert (report.healthy, report.items, report.counters["failed/blocked"]) == (False, 2, 27)


def test_each_worker_of_a_fleet_lets_out_only_a_few(shop, silkline, site, state):
    shop.raise_wall(challenge)
    options = "--state", state, "--workers", 2, "--per-host", 8, "--patience", 0.5
    result = silkline.crawl(site.url(), *options, exits=1)
    out_of_order = 7  # of the 8 in flight as the wall goes up
    assert sum("Checking" in item["text"] for item in silkline.items()) <= 2 * 4 + out_of_order
    assert "got a wall's answer" in result.stderr


def test_ignore_walls_takes_each_reply_as_it_is(shop, silkline):
    shop.raise_wall(challenge)
    shop.crawl()
    assert "--ignore-walls" in silkline.failures()[0]["message"]
    report = shop.crawl(retry_failed=True, ignore_walls=True)
    assert (report.healthy, report.items) == (True, PAGES)


@pytest.mark.parametrize(
    ("gone", "kind"),
    [(redirect("/", 301), "skipped/merged"), (Reply(403), "failed/http"), (Reply(410), None)],
    ids=["retired", "forbidden", "removed"],
)
def test_pages_that_are_gone_while_others_work_raise_no_alarm(shop, site, state, gone, kind):
    assert shop.crawl(state=state).healthy
    site.routes = {f"/{number}": gone for number in range(1, 46)}
    site.forget()
    report = shop.crawl(state=state, again=True, per_host=4)
    assert (report.healthy, report.items, report.counters[kind or "links/broken"]) == (True, 55, 45)
    assert (len(site.paths()), site.probes()[1:]) == (PAGES, ["/"])


def test_a_merged_redirect_is_listed_with_its_target(site, cli, state):
    site.routes = {"/": page("/old", "/new"), "/old": redirect("/new", 301), "/new": page()}
    cli.crawl(site.url(), "--state", state)
    (line,) = cli.skipped("--state", state)
    assert (line["url"], line["kind"], line["referrer"]) == (site.url("/old"), "merged", site.url())
    assert site.url("/new") in line["message"]


def test_a_redirect_that_sets_a_cookie_and_comes_back_is_no_wall(shop, site):
    def refresh(hit):
        if hit.path.startswith("/refresh"):
            shop.wall = None
        return redirect(f"/refresh?{hit.path}")

    for number in range(PAGES):
        path = f"/{number or ''}"
        site.routes[f"/refresh?{path}"] = lambda hit, path=path: refresh(hit) and redirect(path)
    shop.raise_wall(refresh)
    report = shop.crawl()
    assert (report.healthy, report.items, "walls/found" in report.counters) == (True, PAGES, False)


class Wary(Spider):
    def parse(self, response):
        if "Checking" in response.text:
            raise Blocked("a captcha")
        yield {"url": response.url}
        yield from response.follow_all()


def test_a_spider_can_say_that_it_is_blocked(shop, run, silkline, state):
    shop.raise_wall(challenge)
    report = run(Wary, "/", state=state, patience=0.3, per_host=1)
    assert (report.items, report.counters["failed/blocked"]) == (FIRST_WALLED, 40)
    assert shop.walled < 15
    assert "a captcha" in silkline.failures("--state", state)[0]["message"]
    shop.wall = None
    report = run(Wary, "/", state=state, retry_failed=True)
    assert (report.healthy, report.items) == (True, PAGES)


@pytest.mark.parametrize("wall", ["challenge as 200", "challenge by header"])
def test_one_refused_page_fails_alone(shop, site, run, wall):
    site.routes["/7"] = WALLS[wall]
    report = run(Wary, "/")
    assert (report.healthy, report.items, report.counters["failed/blocked"]) == (True, 99, 1)
    assert site.count("/7") == 3


def test_a_spider_with_a_login_logs_in_again_at_a_wall(shop, site, run):
    class Member(Wary):
        def login(self):
            shop.wall = shop.wall if not site.count() else None
            yield site.url("/login")

    shop.raise_wall(WALLS["login with next"])
    report = run(Member, "/")
    assert (report.healthy, report.failed, report.counters["login/count"]) == (True, 0, 2)
    assert report.items == PAGES + 2  # and the login page, each time
