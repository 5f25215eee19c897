import asyncio
import time

import pytest

import scrapy
from silkline import Click, Fill, Request, Skip, Spider, Wait, crawl
from silkline.scrapy import adapt
from silkline.testing import run_callback
from support.site import Reply, page, plain

PATHS = ["/slow", "/1", "/2", "/3", "/4"]


def block_once(url):
    time.sleep(2 if url.endswith("/slow") else 0)
    return {"url": url}


class Plain(Spider):
    def parse(self, response):
        yield block_once(response.url)


class Async(Spider):
    async def parse(self, response):
        yield block_once(response.url)


class InProcessItem(Spider):
    def parse(self, response):
        yield {"url": response.url}

    async def process_item(self, item):
        return block_once(item["url"])


class Theirs(scrapy.Spider):
    name = "theirs"

    def parse(self, response):
        yield block_once(response.url)


@pytest.mark.parametrize("kind", [Plain, Async, InProcessItem, Theirs])
def test_a_blocking_callback_does_not_time_other_pages_out(site, kind):
    site.routes = dict.fromkeys(PATHS, Reply(body=page(), delay=0.3)) | {"/slow": page()}
    urls = list(map(site.url, PATHS))
    spider = adapt(kind, start_urls=urls) if kind is Theirs else kind(start_urls=urls)
    report = crawl(spider, output="a.jsonl", delay=0, per_host=5, timeout=1, retries=0)
    assert (report.items, report.failed) == (5, 0)


def test_a_silent_page_still_times_out(run, site):
    site.routes["/1"] = Reply(delay=3)
    assert run(Plain, "/1", timeout=0.3, retries=0).counters["failed/timeout"] == 1


class Skips(Spider):
    def parse(self, response):
        yield {"kept": True}
        yield Skip("sold out")
        yield Skip("an advert", kind="advert", url="http://ads.test/")
        self.count("x", n=2)
        self.count("x", change=3)
        self.count("x", 4)


def test_a_test_of_a_callback_sees_what_a_crawl_does(run, site):
    site.routes["/"] = page()
    report, result = run(Skips, "/"), run_callback(Skips().parse, page())
    assert (report.items, len(result.items)) == (1, 1)
    assert [(each.kind, each.url) for each in result.skips] == [
        ("spider", None),
        ("advert", "http://ads.test/"),
    ]
    assert report.counters["skipped/spider"] == report.counters["skipped/advert"] == 1
    assert report.counters["x"] == result.counters["x"] == 9


@pytest.mark.parametrize("options", [{}, {"cache": "kept"}, {"warc": "warc"}], ids=str)
def test_an_error_in_wants_body_is_the_spiders(run, site, silkline, options):
    class Broken(Plain):
        def wants_body(self, media_type):
            return {}[media_type]

    site.routes["/"] = page()
    assert not run(Broken, "/", **options).healthy
    (failure,) = silkline.failures()
    assert (failure["kind"], failure["message"]) == ("callback", "KeyError: 'text/html'")
    assert "in wants_body" in failure["traceback"]
    assert site.paths() == ["/"]


def test_every_option_of_a_request_comes_back_from_the_store(run, site):
    options = {
        "method": "POST",
        "headers": {"X-A": "b"},
        "body": b"x",
        "priority": 3,
        "dont_filter": True,
        "retries": 7,
        "idempotent": False,
        "accept_status": {418},
        "timeout": 9.0,
        "proxy": site.url(""),
        "max_size": 999,
        "aside": True,
        "follow_redirects": False,
        "cookies": [{"name": "a", "value": "b", "secure": False}],
        "render": [Fill("input", "é"), Click("a", repeat=2), Wait(0.5)],
        "cookie_jar": "mine",
        "max_age": 60.0,
        "omit_headers": ["accept"],
    }
    assert set(options) == set(Request.__slots__) - {"url", "callback", "errback", "cb_kwargs"}
    got = {}

    class Echo(Spider):
        def start(self):
            yield Request("http://shop.test/", **options)

        def parse(self, response):
            got.update({name: getattr(response.request, name) for name in options})

    site.fallback = plain("Text is not rendered, so no browser starts.")
    run(Echo)
    assert got == options


def test_a_loop_that_is_always_blocked_does_not_retry_for_ever(run, site):
    class Hog(Plain):
        def on_open(self):
            time.sleep(0.15 if site.count("/1") else 0)
            asyncio.get_running_loop().call_later(0.001, self.on_open)

    site.routes["/1"] = Reply(delay=5)
    assert run(Hog, "/1", timeout=0.4, retries=0).counters["failed/timeout"] == 1
    assert site.count("/1") > 1


def test_a_spiders_own_data_and_loose_flags_are_taken_as_before(run, site):
    class Loose(Plain):
        def start(self):
            yield Request(site.url(), idempotent=1, dont_filter=1, aside=0, cookie_jar=7)

    site.routes["/"] = page()
    spider = Loose()
    spider.login, spider.item_for_failure = "a user's name", None
    assert run(spider).items == 1


def test_a_request_can_leave_out_headers_cookies_and_the_proxy(run, site, monkeypatch, make_site):
    proxy = make_site()
    monkeypatch.setenv("http_proxy", proxy.url(""))

    class Bare(Spider):
        def start(self):
            headers = {"User-Agent": None, "Accept": None, "X-Name": b"caf\xe9", "X-Text": "é"}
            yield Request(site.url(), headers=headers, cookies={"a": None, "b": 1}, proxy=False)

        def parse(self, response):
            assert (response.address, response.protocol) == ("127.0.0.1", "HTTP/1.1")
            yield {"url": response.url}

    site.routes = {"/": plain("Text")}
    assert run(Bare).healthy
    (sent,) = (hit.headers for hit in site.hits("/"))
    assert (sent["User-Agent"], sent["Accept"], sent["Cookie"]) == (None, None, "b=1")
    assert [sent[name].encode("latin-1") for name in ("X-Name", "X-Text")] == [
        b"caf\xe9",
        b"\xc3\xa9",
    ]
    assert proxy.count() == 0
