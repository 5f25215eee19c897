import pytest

from silkline import Request, Skip, Spider, UsageError
from support.site import Reply, endless, in_turn, page, redirect


class Pages(Spider):
    def parse(self, response):
        yield {"url": response.url}


def test_an_idle_spider_may_add_requests(run, site, silkline):
    class Later(Pages):
        later = ["/2", "/1"]

        def on_idle(self):
            if self.later:
                self.add_request(Request(site.url(self.later.pop())))

    site.fallback = page()
    assert run(Later, "/").healthy
    assert silkline.paths() == ["/", "/1", "/2"]


def test_a_request_cannot_be_added_before_the_crawl(site):
    with pytest.raises(UsageError, match="has not begun"):
        Pages().add_request(Request(site.url()))


def test_an_error_while_idle_stops_the_crawl(run, site):
    class Wrong(Pages):
        def on_idle(self):
            self.add_request(site.url())

    site.fallback = page()
    report = run(Wrong, "/")
    assert report.exit_code == 3
    assert "takes a Request" in report.reason


@pytest.mark.parametrize(("at_limit", "exit_code"), [(False, 3), (True, 0)])
def test_stop_crawl_keeps_what_its_callback_gives(run, site, silkline, at_limit, exit_code):
    class Stopping(Spider):
        def parse(self, response):
            self.stop_crawl("enough", at_limit=at_limit)
            yield {"url": response.url}
            yield from response.follow_all()

    site.fallback = endless
    report = run(Stopping, "/")
    assert (report.reason, report.exit_code) == ("enough", exit_code)
    assert "/" in silkline.paths()


def test_a_skip_is_listed_and_drops_the_page_only_if_raised(run, site, silkline):
    class Choosy(Spider):
        def parse(self, response):
            yield {"url": response.url}
            if response.url.endswith("/raised"):
                raise Skip("sold out")
            yield Skip("an advert", kind="advert", url=site.url("/advert"))

    site.fallback = page()
    run(Choosy, "/raised", "/kept")
    assert silkline.paths() == ["/kept"]
    listed = {each["url"]: each["kind"] for each in silkline.skipped()}
    assert listed == {site.url("/raised"): "spider", site.url("/advert"): "advert"}


def test_a_response_says_how_it_was_reached(run, site, silkline):
    class Curious(Spider):
        outputs = ["own.jsonl"]

        def parse(self, response):
            yield response.follow("/old", self.page)

        def page(self, response):
            names = "redirects", "referrer", "attempts"
            yield {name: getattr(response, name) for name in names}

        def on_attempt(self, counters):
            counters["attempts"] = counters.get("status/500", 0)

    site.routes = {"/": page(), "/old": redirect("/new", 301), "/new": in_turn(Reply(500), page())}
    report = run(Curious, "/")
    item = {"redirects": [[site.url("/old"), 301]], "referrer": site.url(), "attempts": 2}
    assert silkline.items() == silkline.items("own.jsonl") == [item]
    assert report.counters["attempts"] == 1


def test_a_request_has_its_own_cookies_redirects_size_and_scope(run, site):
    class Particular(Pages):
        def parse(self, response):
            yield Request("/a", self.then, cookies={"who": "ann"}, cookie_jar="ann", aside=True)
            yield Request("/moved", follow_redirects=False, aside=True)
            yield Request("/large", max_size=10, aside=True)
            yield Request("/too-deep")

        def then(self, response):
            for jar in ("ann", "bob"):
                yield Request(f"/{jar}", self.end, cookie_jar=jar)

        def end(self, response):
            pass

    site.routes, site.fallback = {"/moved": redirect("/unasked")}, page()
    report = run(Particular, "/", depth=0)
    assert site.paths() == ["/", "/a", "/ann", "/bob", "/large", "/moved"]
    sent = [site.hits(path)[0].headers["Cookie"] for path in ("/a", "/ann", "/bob")]
    assert sent == ["who=ann", "who=ann", None]
    assert report.counters["failed/http"] == report.counters["failed/too_large"] == 1
