import csv
import json
import textwrap

import pytest

import scrapy
from silkline.errors import UsageError
from silkline.scrapy import adapt
from support.site import hub, page, plain, tree

SETTINGS = """
DOWNLOAD_DELAY = 0
ITEM_PIPELINES = {"shop.pipelines.Ledger": 200, "shop.pipelines.Shout": 100, "shop.Absent": None}
FEEDS = {
    "%(engine)s/%(name)s.json": {"format": "json"},
    "%(engine)s/%(name)s.csv": {"format": "csv"},
}
FEED_EXPORT_FIELDS = ["title", "url"]
SUFFIX = "!"
"""
PIPELINES = """
from scrapy.exceptions import DropItem

class Shout:
    @classmethod
    def from_crawler(cls, crawler):
        self = cls()
        self.suffix = crawler.settings["SUFFIX"]
        return self

    async def process_item(self, item):
        if item["url"].endswith("/2"):
            raise DropItem("sold out")
        return item | {"title": item["title"].upper() + self.suffix}

class Ledger:
    def open_spider(self, spider):
        self.file = open(f"{spider.engine}.txt", "w")

    def process_item(self, item, spider):
        print(item["url"], item["title"], file=self.file)
        return item

    def close_spider(self, spider):
        self.file.close()
"""
SPIDER = """
import scrapy

class Books(scrapy.Spider):
    name = "books.example"
    start_urls = [{url!r}]

    def parse(self, response):
        yield {{"url": response.url, "title": response.css("title::text").get(), "unlisted": 1}}
        yield from response.follow_all(css="a")
"""


def test_a_new_project_gives_the_same_feeds_and_names_nothing(run_scrapy, silkline, site, tmp_path):
    site.routes = hub(5) | {"/robots.txt": plain("User-agent: *\nDisallow: /3")}
    run_scrapy("startproject", "shop", ".")
    with (tmp_path / "shop/settings.py").open("a") as settings:
        settings.write(SETTINGS)
    (tmp_path / "shop/pipelines.py").write_text(PIPELINES)
    (tmp_path / "shop/spiders/books.py").write_text(textwrap.dedent(SPIDER).format(url=site.url()))
    silkline.directory = folder = tmp_path / "shop"  # scrapy.cfg is found above it

    run_scrapy("crawl", "books.example", "-a", "engine=theirs", "-s", "SUFFIX=?")
    result = silkline.run("run", "books.example", "-a", "engine=ours", "-s", "SUFFIX=?")

    def written(engine):
        feed = folder / engine / "books.example"
        items = json.loads(feed.with_suffix(".example.json").read_text())
        table = feed.with_suffix(".example.csv").read_text(encoding="utf-8-sig")
        head, *rows = csv.reader(table.splitlines())
        ledger = (folder / f"{engine}.txt").read_text().splitlines()
        return sorted(items, key=str), head, sorted(rows), sorted(ledger)

    assert written("ours") == written("theirs")
    assert written("ours")[2] == [["A PAGE?", site.url(path)] for path in ("/", "/1", "/4")]
    assert "honoured" not in result.stderr
    assert "books.example" in silkline.run("run", "books.exampel", exits=2).stderr


class Pages(scrapy.Spider):
    name = "pages"

    def parse(self, response):
        yield {"url": response.url}
        yield from response.follow_all(css="a")


def test_with_no_pace_set_the_polite_default_holds_and_scrapys_limits_too():
    settings = adapt(Pages).settings
    assert (settings.delay, settings.per_host, settings.ignore_robots) == (0.25, 2, False)
    assert (settings.timeout, settings.max_size, settings.retries) == (180, 1 << 30, 2)


def test_settings_are_mapped():
    given = {
        "DOWNLOAD_DELAY": "0",
        "CONCURRENT_REQUESTS": "5",
        "CONCURRENT_REQUESTS_PER_DOMAIN": "4",
        "DOWNLOAD_TIMEOUT": "7",
        "ROBOTSTXT_OBEY": "False",
    }
    ours = adapt(Pages, given).settings
    assert (ours.delay, ours.concurrency, ours.per_host, ours.timeout) == (0, 5, 4, 7)
    assert ours.ignore_robots


def test_depth_is_limited_and_size_need_not_be(run, site, silkline):
    site.routes = tree(7, fanout=2)
    run(Pages, "/", settings={"DEPTH_LIMIT": 1, "DOWNLOAD_MAXSIZE": 0})
    assert silkline.paths() == ["/", "/1", "/2"]


def test_a_pipeline_that_raises_fails_the_page_and_loses_no_item_in_silence(run, site, silkline):
    class Fragile:
        def process_item(self, item):
            assert not item["url"].endswith("/1")
            return item

    site.routes = {"/": page("/1"), "/1": page("/2")}
    report = run(Pages, "/", settings={"ITEM_PIPELINES": {Fragile: 1}})
    assert site.paths() == ["/", "/1"]
    assert (silkline.paths(), report.failed, report.exit_code) == (["/"], 1, 1)


@pytest.mark.parametrize("feed", [{"stdout:": {"format": "xml"}}, {"s3://b/a.json": {}}])
def test_a_feed_that_cannot_be_written_is_refused_and_can_be_replaced(feed):
    class Feeding(Pages):
        custom_settings = {"FEEDS": feed}

    with pytest.raises(UsageError, match=r"-s FEEDS=\{\} -o FILE"):
        adapt(Feeding)
    assert not adapt(Feeding, {"FEEDS": "{}"}).outputs
