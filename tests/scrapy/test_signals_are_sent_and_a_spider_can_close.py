import pytest
from scrapy.exceptions import CloseSpider

import scrapy
from scrapy import signals
from support.site import endless, page


def test_the_same_signals_are_heard(both, site, spider_file):
    site.routes = dict.fromkeys(["/", "/drop", "/raises", "/idle/1", "/idle/2"], page())
    file = spider_file("""
        from scrapy.exceptions import CloseSpider, DontCloseSpider, DropItem, IgnoreRequest

        NAMES = '''engine_started spider_opened request_scheduled response_downloaded
            response_received item_scraped item_dropped spider_error spider_idle'''.split()

        class Sieve:
            def process_item(self, item):
                if "drop" in item["url"]:
                    raise DropItem("unwanted")
                return item

        class Listening(Recorded):
            name = "listening"
            start_urls = [SITE + path for path in ("/", "/drop", "/raises", "/refused")]
            custom_settings = {"ITEM_PIPELINES": {Sieve: 1}}
            later = ["/idle/1", "/idle/2"]

            @classmethod
            def from_crawler(cls, crawler):
                self = super().from_crawler(crawler)
                self.ears = [lambda n=n: crawler.stats.inc_value(f"heard/{n}") for n in NAMES]
                for name, ear in zip(NAMES, self.ears):
                    crawler.signals.connect(ear, getattr(signals, name))
                crawler.signals.connect(self.idle, signals.spider_idle)
                crawler.signals.connect(self.scheduled, signals.request_scheduled)
                return self

            def scheduled(self, request, spider):
                if "refused" in request.url:
                    raise IgnoreRequest

            def idle(self, spider):
                if not self.later:
                    raise CloseSpider("all_done")
                self.crawler.engine.crawl(Request(SITE + self.later.pop()))
                raise DontCloseSpider

            def parse(self, response):
                assert "raises" not in response.url
                yield {"url": response.url}
    """)
    theirs, ours = both(file, exits=1, in_process=True)
    assert len(ours.items) == 3
    # How often a spider is told that it is idle depends on timing.
    assert min(run.stats.pop("heard/spider_idle") for run in (ours, theirs)) >= 3
    names = [name for name in theirs.stats if name.startswith(("heard/", "item_", "finish_reason"))]
    assert {n: ours.stats.get(n) for n in names} == {n: theirs.stats[n] for n in names}
    assert ours.stats["finish_reason"] == "all_done"


class Endless(scrapy.Spider):
    name = "endless"

    def parse(self, response):
        yield from self.items(response)
        yield from response.follow_all(css="a")

    def items(self, response):
        yield {"url": response.url}

    def closed(self, reason):
        self.reason = reason


class Barren(Endless):
    def items(self, response):
        return ()


class Faulty(Endless):
    def items(self, response):
        assert not response.url.endswith("5")
        yield {"url": response.url}


@pytest.mark.parametrize(
    ("spider", "limit", "value", "exit_code"),
    [
        (Endless, "ITEMCOUNT", 5, 0),
        (Endless, "PAGECOUNT", 5, 0),
        (Endless, "TIMEOUT", 0.3, 0),
        (Barren, "PAGECOUNT_NO_ITEM", 5, 0),
        (Barren, "TIMEOUT_NO_ITEM", 1, 0),
        (Faulty, "ERRORCOUNT", 2, 3),
    ],
)
def test_a_limit_closes_the_spider_with_scrapys_reason(run, site, spider, limit, value, exit_code):
    site.fallback = endless
    report = run(spider, "/", settings={f"CLOSESPIDER_{limit}": value}, delay=0.005)
    assert run.adapter.spider.reason == f"closespider_{limit.lower()}"
    assert (report.state, report.exit_code) == ("paused", exit_code)


def test_close_spider_keeps_what_came_before_it_and_says_why(run, site, silkline):
    class Closing(Endless):
        def items(self, response):
            yield {"url": response.url}
            if response.url.endswith("/4"):
                raise CloseSpider("banned")

    site.fallback = endless
    report = run(Closing, "/")
    assert "/4" in silkline.paths()
    assert (run.adapter.spider.reason, report.exit_code) == ("banned", 3)
    assert "banned" in report.reason


def test_a_request_may_be_scheduled_as_the_spider_opens(run, site, silkline):
    class Opening(Endless):
        @classmethod
        def from_crawler(cls, crawler, **arguments):
            self = super().from_crawler(crawler, **arguments)
            crawler.signals.connect(self.opened, signals.spider_opened)
            return self

        async def opened(self, spider):
            self.crawler.engine.crawl(scrapy.Request(site.url("/early")))

    site.fallback = page()
    run(Opening, "/", allow_private=True)
    assert silkline.paths() == ["/", "/early"]
    assert run.adapter.spider.reason == "finished"
