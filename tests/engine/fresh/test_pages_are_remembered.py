"""`--incremental` downloads less, and gives what a full crawl would."""

import sqlite3
import time
from contextlib import closing

import pytest

import scrapy
from silkline import Blocked, Fetch, LoggedOut, Request, Retry, Site, Spider
from silkline.scrapy import adapt
from support.apps import BROWSER, app, data
from support.nightly import FEED, section, tagged, titled
from support.programs import require
from support.site import Reply, page, redirect

A_LONG_TIME = 1000


@pytest.fixture
def days_pass(monkeypatch):
    """Moves the clock that pages are dated by. The stores keep their own."""
    real = time.time
    return lambda days: monkeypatch.setattr(time, "time", lambda: real() + days * 86400)


class Shown(Spider):
    def parse(self, response):
        yield {"url": response.url, "title": response.text_of("title"), **self.more(response)}
        yield from response.follow_all()

    def more(self, response):
        return {"remembered": response.remembered, "status": response.status}


def test_only_what_changed_is_downloaded_and_the_output_is_whole(on_each_store, site, days_pass):
    night = on_each_store
    site.routes = section()
    night(incremental=True, again=False)
    before = night.pages()
    site.routes["/about"] = titled("about us")
    days_pass(1)
    report = night(incremental=True, again=False)
    assert night.statuses() == dict.fromkeys(site.routes, 304) | {"/about": 200}
    assert (report.healthy, report.counters["remembered/not_modified"]) == (True, 4)
    after = night.pages()
    assert after.pop("/about")["title"] == "about us"
    for path, item in after.items():
        assert item["fetched_at"] > before[path]["fetched_at"]
        assert item | {"fetched_at": None} == before[path] | {"fetched_at": None}
    assert len(after) == 4


def test_nginx_is_asked_by_both_validators_even_through_gzip(make_nginx, cli):
    nginx = make_nginx({"/": page("/a.html"), "/a.html": page(title="A")}, gzip=True)
    cli.crawl(nginx.url(), "--incremental")
    said = cli.crawl(nginx.url(), "--incremental").stderr
    nginx.close()
    assert [hit["status"] for hit in nginx.hits()] == [404, 200, 200, 404, 304, 304]
    assert cli.paths() == ["/", "/a.html"]
    assert "2 not modified" in said
    assert "--again" not in said


def test_an_edited_spider_gets_the_remembered_reply(nightly, site):
    class Edited(Shown):
        name = "shown"

        def more(self, response):
            return super().more(response) | {"kind": response.headers["content-type"]}

    site.routes = {"/": titled("home")}
    nightly(Shown(start_urls=[site.url()]), incremental=True)
    assert nightly.pages()["/"]["remembered"] is False
    nightly(Edited(start_urls=[site.url()]), incremental=True)
    assert nightly.statuses() == {"/": 304}
    assert nightly.pages()["/"] == {
        "url": site.url(),
        "title": "home",
        "remembered": True,
        "status": 200,
        "kind": "text/html; charset=utf-8",
    }


def test_a_failed_page_and_those_below_it_stay_for_three_runs(on_each_store, site, days_pass):
    night = on_each_store
    site.routes = section()
    night(incremental=True)
    dated = night.pages()["/guide"]["fetched_at"]
    site.routes["/guide"] = Reply(500)
    days_pass(1)
    for _ in range(3):
        report = night(incremental=True)
        assert (report.failed, report.counters["remembered/stood_in"]) == (1, 1)
        assert sorted(night.pages()) == sorted(site.routes)
    assert night.pages()["/guide"]["fetched_at"] == dated
    (failure,) = night.failures()
    assert (failure["url"], failure["status"]) == (site.url("/guide"), 500)
    assert "stands in" in failure["message"]
    night(incremental=True, max_shrink=100)
    assert sorted(night.pages()) == ["/", "/about"]


def test_a_copy_that_stands_in_counts_against_health_and_is_not_given_twice(nightly, site, cli):
    site.routes = section()
    cli.crawl(site.url(), "--incremental")
    site.routes["/guide"] = Reply(500)
    said = cli.crawl(site.url(), "--incremental", "--retries=0", exits=1).stderr
    assert "1 of 5 requests failed" in said
    assert "run the same command to ask for the failed pages again" in said
    site.routes = section()
    cli.crawl(site.url(), "--incremental", "--retry-failed", "--max-failed=50")
    assert cli.paths() == sorted(site.routes)


@pytest.mark.parametrize("status", [404, 410])
def test_a_page_that_is_gone_is_not_served_even_if_it_then_fails(nightly, site, status):
    site.routes = section()
    nightly(incremental=True)
    for answer in status, 500:
        site.routes["/about"] = Reply(answer)
        nightly(incremental=True)
        assert sorted(nightly.pages()) == ["/", "/guide", "/guide/1", "/guide/2"]


def test_a_site_that_is_down_is_served_whole_and_is_unhealthy(nightly, site, cli):
    site.routes = section() | {"/about": redirect("/us", 301), "/us": titled("us")}
    nightly(incremental=True)
    site.down()
    report = nightly(incremental=True, patience=0)
    assert (report.healthy, report.done, report.items) == (False, 0, 5)
    assert cli.paths("pages.jsonl.partial") == ["/", "/guide", "/guide/1", "/guide/2", "/us"]


def test_robots_and_scope_apply_to_remembered_pages(nightly, site):
    site.routes = section()
    nightly(max_age="7d")
    site.routes["/robots.txt"] = "User-agent: *\nDisallow: /guide/1"
    site.routes["/guide/1"] = Reply(500)
    assert nightly(max_age="7d").counters["skipped/robots"] == 1
    assert "/guide/1" not in nightly.pages()


def test_a_wall_is_not_remembered_though_it_let_a_page_out(nightly, site):
    paths = [f"/{name}" for name in "abcdefgh"]
    good = {"/": titled("home", *paths)} | {path: titled(f"page {path[1] * 3}") for path in paths}
    site.routes = dict(good)
    options = {"incremental": True, "per_host": 1, "patience": 0}
    nightly(**options)
    real = nightly.titles()
    site.routes = dict.fromkeys(good, titled("Log in"))
    site.routes["/"] = lambda hit: titled("Log in") if hit.is_probe else good["/"]
    report = nightly(**options)
    assert report.counters["walls/pages_let_out"]
    assert report.counters["remembered/stood_in"]
    site.routes = {"/": good["/"]} | dict.fromkeys(paths, Reply(404)) | {"/a": Reply(500)}
    nightly(**options, max_shrink=100, max_failed=100)
    assert nightly.titles() == {"/": real["/"]}


@pytest.mark.parametrize("complaint", [Retry, Blocked, ValueError])
def test_a_reply_that_the_callback_refuses_does_not_replace_the_copy(nightly, site, complaint):
    class Picky(Shown):
        def more(self, response):
            if response.text_of("title") == "Sorry":
                raise complaint
            return {"failure": response.failure and response.failure.kind}

    options = {"incremental": True, "ignore_walls": True, "max_callback_errors": 1}
    site.routes = section()
    nightly(Picky(start_urls=[site.url()]), **options)
    site.routes["/guide"] = titled("Sorry")
    for _ in range(2):
        nightly(Picky(start_urls=[site.url()]), **options)
        assert (nightly.statuses()["/guide"], nightly.titles()["/guide"]) == (200, "guide")
    kind = {Retry: "rejected", Blocked: "blocked", ValueError: "callback"}[complaint]
    assert nightly.pages()["/guide"]["failure"] == kind


def test_a_page_that_now_redirects_to_a_login_is_still_that_page(nightly, site):
    class Member(Shown):
        def more(self, response):
            if response.url.endswith("/members"):
                raise LoggedOut
            return {}

    site.routes = section()
    nightly(Member(start_urls=[site.url()]), incremental=True)
    before = nightly.titles()
    site.routes |= {"/guide": redirect("/members"), "/members": titled("Log in")}
    assert nightly(Member(start_urls=[site.url()]), incremental=True).failed == 1
    assert nightly.titles() == before


@pytest.mark.parametrize("target", ["/login?next={}", "/error", "http://sso.localhost/"])
def test_a_login_in_front_of_part_of_a_site_is_a_failure(nightly, site, target):
    site.routes = section() | {
        "/about": titled("about", "/account"),
        "/account": redirect("/login"),
    }
    site.routes["/login"] = titled("Log in")
    nightly(incremental=True, changes=FEED)
    before = nightly.titles()
    site.routes |= {path: redirect(target.format(path)) for path in ("/guide", "/guide/2")}
    report = nightly(incremental=True, changes=FEED)
    assert (report.counters["failed/blocked"], nightly.titles(), nightly.lines()) == (2, before, [])


def test_a_bounce_for_a_cookie_is_followed_in_every_run(nightly, site):
    def home(hit):
        return titled("home") if hit.headers["Cookie"] else redirect("/authorize")

    site.routes = {"/": home, "/authorize": Reply(302, {"Location": "/", "Set-Cookie": "a=b"})}
    assert [nightly(incremental=True).failed for _ in range(5)] == [0] * 5


@pytest.mark.parametrize("trouble", [Reply(500), Reply(403), "<html><body>Back soon"])
def test_a_sitemap_that_stops_working_is_a_failure_and_its_copy_stands_in(
    nightly, site, days_pass, trouble
):
    site.routes = {"/": titled("home"), "/a": titled("a")}
    site.routes["/sitemap.xml"] = sitemap(site, a="2020-01-01")
    nightly(Site(site.url(), sitemap=True), max_age="7d")
    site.routes["/sitemap.xml"] = trouble
    for day in 1, 2:
        days_pass(day)
        assert nightly(Site(site.url(), sitemap=True), max_age="7d").failed == 1
        assert (sorted(nightly.pages()), nightly.statuses()["/a"]) == (["/", "/a"], 304)


def test_items_from_copies_are_weighed_as_such_and_not_as_missing(nightly, site):
    site.routes = section()
    nightly(incremental=True)
    site.routes["/guide"] = Reply(500)
    assert nightly(incremental=True, max_missing=10).problems == [
        "1 of 5 items are from the copies of pages that failed, more than --max-missing 10%"
    ]
    site.routes["/"] = titled("home", "/guide")
    assert nightly(incremental=True, max_missing=30).healthy


def test_requests_for_one_url_with_other_headers_have_their_own_copies(nightly, site):
    class Regions(Spider):
        def start(self):
            for name in "eu", "us":
                yield Request(site.url(), headers={"X-Region": name}, dont_filter=True)

        def parse(self, response):
            yield {
                "url": site.url("/" + response.request.headers["X-Region"]),
                "title": response.text,
            }

    def priced(hit):
        dated = {"Last-Modified": "Wed, 01 Jan 2020 00:00:00 GMT"}
        return Reply(
            304 if hit.headers["If-Modified-Since"] else 200,
            dated,
            hit.headers["X-Region"] * (not hit.headers["If-Modified-Since"]),
        )

    site.routes["/"] = priced
    for _ in range(2):
        report = nightly(Regions(), incremental=True, per_host=1)
        assert nightly.titles() == {"/eu": "eu", "/us": "us"}
    assert report.counters["remembered/not_modified"] == 2


def test_a_noindex_header_that_has_gone_is_seen_to_have(nightly, site):
    site.routes = section() | {"/about": titled("about", X_Robots_Tag="noindex")}
    nightly(incremental=True)
    site.routes = section()
    nightly(incremental=True)
    assert "/about" in nightly.pages()


def test_the_summary_says_when_the_memory_is_of_no_use(cli, site):
    site.routes = {"/": page()}
    cli.crawl(site.url(), "--incremental")
    assert "1 downloaded in full (no ETag" in cli.crawl(site.url(), "--incremental").stderr


def test_an_errback_is_still_called_and_the_copy_replaces_what_it_gives(nightly, site):
    heard = []

    class Careful(Shown):
        def on_error(self, failure):
            heard.append(failure.status)
            yield {"url": failure.request.url, "title": "an error"}

    site.routes = section()
    nightly(Careful(start_urls=[site.url()]), incremental=True)
    site.routes["/about"] = Reply(500)
    nightly(Careful(start_urls=[site.url()]), incremental=True)
    assert (heard, nightly.titles()["/about"]) == ([500], "about")


def test_fetch_gives_the_copys_content_with_the_real_status(nightly, site):
    site.routes = {"/": titled("home")}
    fields = "url,status,error,title"
    nightly(Fetch(site.url(), fields=fields), incremental=True)
    site.routes["/"] = Reply(500)
    nightly(Fetch(site.url(), fields=fields), incremental=True, max_failed=100)
    error = "http: HTTP 500 Internal Server Error"
    assert nightly.pages()["/"] == {
        "url": site.url(),
        "status": 500,
        "error": error,
        "title": "home",
    }


@pytest.mark.parametrize("headers", [{"Cache_Control": "private, no-store"}, {"Vary": "*"}])
def test_what_may_not_be_stored_is_not(nightly, site, headers):
    site.routes = section()
    nightly(incremental=True)
    site.routes["/about"] = titled("secret", **headers)
    nightly(incremental=True)
    site.routes["/about"] = Reply(500)
    nightly(incremental=True)
    assert site.hits("/about")[0].headers["If-None-Match"] is None
    assert "/about" not in nightly.pages()


def test_a_copy_is_for_the_headers_that_it_varies_by(nightly, site):
    site.routes = {"/": titled("home", Vary="Accept-Encoding, Accept-Language")}
    found = []
    for headers in {"Accept-Language": "en"}, {"Accept-Language": "de"}, {"Accept-Language": "de"}:
        nightly(incremental=True, headers=headers | {"X-Run": str(len(found))})
        found.append(nightly.statuses()["/"])
    assert found == [200, 200, 304]


def test_logins_posts_and_what_they_rest_on_are_sent_in_full_every_time(nightly, site):
    class Member(Spider):
        start_urls = (site.url(),)

        def login(self):
            yield Request(site.url("/login"), self.leaf)

        def parse(self, response):
            yield from response.follow_all(callback=self.inner)

        def inner(self, response):
            yield {"url": response.url}
            if response.url.endswith("/form"):
                yield Request("/post", self.leaf, form={"token": "1"})

        def leaf(self, response):
            pass

    site.routes = {path: titled(path) for path in ("/login", "/form", "/post", "/plain")}
    site.routes["/"] = titled("home", "/form", "/plain", Set_Cookie="session=secret-value")
    nightly(Member(), incremental=True)
    nightly(Member(), incremental=True)
    assert nightly.statuses() == dict.fromkeys(site.routes, 200) | {"/plain": 304}


def test_a_body_that_was_not_wanted_is_downloaded_once_it_is(nightly, site):
    class Choosy(Spider):
        start_urls = (site.url(),)
        wants = False

        def wants_body(self, media_type):
            return Choosy.wants

        def parse(self, response):
            yield {"url": response.url, "size": len(response.body)}

    site.routes = {"/": tagged("12345", Content_Type="image/png")}
    found = []
    for Choosy.wants in False, False, True, True:
        nightly(Choosy(), incremental=True)
        found.append((nightly.statuses()["/"], nightly.pages()["/"]["size"]))
    assert found == [(200, 0), (304, 0), (200, 5), (304, 5)]


def test_the_cache_does_not_keep_a_304(nightly, site):
    site.routes = section()
    nightly(incremental=True)
    nightly(incremental=True, cache="cache")
    assert nightly(cache="cache").done == 5


def test_pages_that_are_no_longer_reached_are_forgotten(nightly, site):
    def rows():
        with closing(sqlite3.connect(nightly.state)) as state:
            counts = "SELECT count(*) FROM shelves UNION ALL SELECT count(*) FROM reached"
            return state.execute(counts).fetchall()

    found = []
    for day in range(3):
        site.routes = {"/": titled("home", f"/{day}"), f"/{day}": titled(f"day {day}")}
        nightly(incremental=True, changes="changes.jsonl")
        found.append(rows())
    assert found[1] == found[2]
    site.routes = {"/": titled("home", "/1"), "/1": titled("day 1")}
    nightly(incremental=True, changes="changes.jsonl")
    assert nightly.statuses()["/1"] == 200


def test_an_unhealthy_run_and_no_persist_keep_the_memory_and_fresh_drops_it(nightly, site):
    site.routes = section()
    nightly(incremental=True, no_persist=True)
    site.routes["/"] = titled("home")
    assert not nightly(incremental=True).healthy
    site.routes = section()
    nightly(incremental=True)
    assert nightly.statuses() == dict.fromkeys(site.routes, 304) | {"/": 200}
    nightly(incremental=True, fresh=True)
    assert set(nightly.statuses().values()) == {200}


def sitemap(site, **lastmods):
    entries = (
        f"<url><loc>{site.url(f'/{p}')}</loc><lastmod>{at}</lastmod></url>"
        for p, at in lastmods.items()
    )
    return Reply(
        headers={"Content-Type": "text/xml"},
        body=f"<urlset>{''.join(entries)}</urlset>",
        delay=0.05,
    )


def test_a_sitemap_says_which_pages_to_ask_for(on_each_store, site, days_pass):
    night, spider = on_each_store, lambda: Site(site.url(), sitemap=True)
    site.routes = {"/": titled("home", "/a", "/b", "/c")} | {f"/{p}": titled(p) for p in "abc"}
    site.routes["/sitemap.xml"] = sitemap(site, a="2020-01-01", b="2020-01-01", c="2020-01-01")
    night(spider(), max_age="7d")
    dated = night.pages()["/a"]["fetched_at"]
    site.routes["/sitemap.xml"] = sitemap(site, a="2020-01-01", b="2020-01-01T10:00:00Z")
    site.routes |= {"/b": titled("new b"), "/c": Reply(404)}
    days_pass(1)
    assert night(spider(), max_age="7d").counters["remembered/unasked"] == 1
    assert night.statuses() == {"/": 304, "/sitemap.xml": 200, "/b": 200, "/c": 404}
    assert night.titles() == {"/": "home", "/a": "a", "/b": "new b"}
    assert night.pages()["/a"]["fetched_at"] == dated
    days_pass(7.1)
    night(spider(), max_age="7d")
    assert night.statuses()["/a"] == 304


def test_a_page_from_memory_takes_none_of_its_hosts_pace(on_each_store, site, days_pass):
    night = on_each_store
    site.routes = section() | {"/about": redirect("/us", 301), "/us": titled("us")}
    night(max_age="30d")
    days_pass(10)
    night(max_age="30d")
    whole = night.titles()
    report = night(max_age="30d", delay=A_LONG_TIME, ignore_robots=True, max_time=20)
    assert (report.state, site.count(), night.titles()) == ("finished", 0, whole)


def test_a_request_has_its_own_max_age_and_other_credentials_get_no_copy(nightly, site, days_pass):
    class Prices(Shown):
        def start(self):
            yield Request(site.url("/about"), max_age=0)
            yield Request(site.url("/guide/1"))

    site.routes = section()
    nightly(Prices(), max_age="30d")
    days_pass(10)
    nightly(Prices(), max_age="30d")
    nightly(Prices(), max_age="30d")
    assert nightly.statuses() == {"/about": 304}
    nightly(Prices(), max_age="30d", auth="other:user")
    assert nightly.statuses() == {"/about": 304, "/guide/1": 304}


def test_a_page_that_changes_a_cookie_is_always_asked_for(nightly, site, days_pass):
    site.routes = section() | {"/guide": titled("guide", Set_Cookie="currency=eur")}
    site.routes["/"] = titled("home", "/about", "/guide", Set_Cookie="currency=usd")
    nightly(max_age="30d")
    days_pass(10)
    nightly(max_age="30d")
    nightly(max_age="30d")
    assert nightly.statuses() == {"/": 200, "/guide": 304}


def test_the_rest_of_a_listing_is_asked_for_once_a_page_of_it_has_changed(nightly, site, days_pass):
    class Listing(Shown):
        def start(self):
            yield Request(site.url(), max_age=0)

    site.routes = {
        "/": titled("one", "/a", "/?page=2"),
        "/?page=2": titled("two"),
        "/a": titled("a"),
    }
    nightly(Listing(), max_age="30d")
    days_pass(10)
    nightly(Listing(), max_age="30d")
    site.routes |= {"/": titled("one", "/?page=2"), "/?page=2": titled("two", "/a")}
    nightly(Listing(), max_age="30d")
    assert (nightly.statuses(), "/a" in nightly.pages()) == ({"/": 200, "/?page=2": 200}, True)


def test_a_wrong_max_age_is_refused(cli, site):
    assert "a time such as 45s" in cli.refusal("crawl", site.url(), "--max-age", "week")


def test_a_rendered_page_is_rendered_anew_and_can_stand_in(nightly, site):
    class Priced(Spider):
        start_urls = (site.url(),)

        def parse(self, response):
            price = response.calls[0].json()
            yield {"url": response.url, "title": response.text_of("#app"), "price": price}

    require(BROWSER)
    site.routes = {"/": tagged(app('show(`It costs ${await get("/price")}`)'))}
    found = []
    for answer in data(5), data(4), Reply(500):
        site.routes["/price"] = answer
        nightly(Priced(), max_age="7d", render="always", max_failed=100)
        found.append((nightly.titles()["/"], nightly.pages()["/"]["price"]))
    assert found == [("It costs 5", 5), ("It costs 4", 4), ("It costs 4", 4)]


def test_a_scrapy_spider_works_unchanged(nightly, site):
    class Titles(scrapy.Spider):
        name, start_urls = "titles", (site.url(),)

        def parse(self, response):
            yield {"url": response.url, "title": response.css("title::text").get()}
            yield from response.follow_all(css="a")

    site.routes = section()
    nightly(adapt(Titles), incremental=True)
    first = nightly.titles()
    nightly(adapt(Titles), incremental=True)
    assert (nightly.titles(), set(nightly.statuses().values())) == (first, {304})
