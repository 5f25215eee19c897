import gzip
import json
from collections import Counter
from io import BytesIO
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from PIL import Image
from scrapy.pipelines.images import ImagesPipeline

import scrapy
from silkline import crawl
from silkline.scrapy import adapt
from support.command import OUTPUT
from support.site import ROBOTS, Reply, page, plain, redirect

SETTINGS = """
DOWNLOAD_DELAY = 0
DOWNLOADER_MIDDLEWARES = {"shop.middlewares.ShopDownloaderMiddleware": 543}
SPIDER_MIDDLEWARES = {"shop.middlewares.ShopSpiderMiddleware": 543}
STEPS = "Manuals", "Photos", "Sum"
ITEM_PIPELINES = {f"shop.pipelines.{name}": n for n, name in enumerate(STEPS)}
FILES_STORE = IMAGES_STORE = "files"
IMAGES_THUMBS = {"small": (8, 8)}
IMAGES_MIN_WIDTH = 10
MANUALS_MEDIA_ALLOW_REDIRECTS = True
FEED_EXPORTERS = {"lines": "shop.pipelines.Lines"}
FEEDS = {
    "a.jsonl": {"format": "jsonl"},
    "a.xml": {"format": "xml", "item_export_kwargs": {"item_element": "row"}},
    "a.txt": {"format": "lines", "item_export_kwargs": {"mark": "> "}},
    "a.csv": {"format": "csv", "fields": {"name": "Näme"}, "encoding": "cp1252"},
    "a.json.gz": {
        "format": "json",
        "postprocessing": ["scrapy.extensions.postprocessing.GzipPlugin"],
    },
}
"""
PIPELINES = """
import os, scrapy
from scrapy.exceptions import DropItem
from scrapy.exporters import BaseItemExporter
from scrapy.pipelines.files import FilesPipeline
from scrapy.pipelines.images import ImagesPipeline

class Manuals(FilesPipeline):
    def get_media_requests(self, item, info):
        meta = {"name": item["name"], "unstorable": lambda: None}
        yield scrapy.Request(item["manual"], headers={"X-Key": "k"}, meta=meta)

    def file_path(self, request, response=None, info=None, *, item=None):
        return f"manuals/{request.meta['name']}.txt"

    def item_completed(self, results, item, info):
        if not all(has_come for has_come, _ in results):
            raise DropItem("no manual")
        return item | {"manual": results[0][1]}

class Photos(ImagesPipeline):
    pass

class Sum:
    def process_item(self, item):
        return item | {"bytes": sum(os.path.getsize("files/" + i["path"]) for i in item["images"])}

class Lines(BaseItemExporter):
    def __init__(self, file, mark, **options):
        super().__init__(**options)
        self.file, self.mark = file, mark

    def export_item(self, item):
        self.file.write(f"{self.mark}{item['name']}\\n".encode())
"""
SPIDER = """
import scrapy

class Products(scrapy.Spider):
    name = "products"
    allowed_domains = ["127.0.0.1"]
    start_urls = [{url!r}]

    def parse(self, response):
        yield from response.follow_all(css="a", callback=self.product)

    def product(self, response):
        name = response.url.rpartition("/")[2]
        images = [link.url for link in response.follow_all(css="a")]
        yield {{"name": name, "manual": response.urljoin("/manual/" + name), "image_urls": images}}
"""


def picture(width, shade=0):
    Image.new("RGB", (width, 20), (shade, 0, 0)).save(content := BytesIO(), "PNG")
    return Reply(headers={"Content-Type": "image/png"}, body=content.getvalue())


def written(folder):
    """Every feed and file, in no order."""
    lines = {name: (folder / f"a.{name}").read_bytes().splitlines() for name in ("txt", "csv")}
    files = (each for each in (folder / "files").rglob("*") if each.is_file())
    found = {
        **lines,
        "jsonl": map(json.loads, (folder / "a.jsonl").read_text().splitlines()),
        "xml": map(ElementTree.tostring, ElementTree.parse(folder / "a.xml").findall("row")),
        "gz": json.loads(gzip.decompress((folder / "a.json.gz").read_bytes())),
        "files": ((str(each.relative_to(folder)), each.read_bytes()) for each in files),
    }
    return {
        name: sorted((each.strip() if name == "xml" else each for each in values), key=str)
        for name, values in found.items()
    }


def test_a_project_gives_the_same_files_and_feeds(run_scrapy, silkline, site, make_site, tmp_path):
    outside = make_site(fallback=picture(40), address="127.0.0.2")
    odd = "/tiny.png", "/moved.png", "/missing.png", "/torn.png", "/secret.png", outside.url()
    site.routes = {
        ROBOTS: plain("User-agent: *\nDisallow: /secret"),
        "/": page("/a", "/b", "/c", "/d", "/e"),
        "/a": page("/1.png", "/2.png"),
        "/b": page("/2.png", "/1.png"),
        "/c": page("/1.png", *odd),
        "/d": page("/2.png", "/1.png"),
        "/e": page("/unwanted.png"),
        "/1.png": picture(40),
        "/2.png": picture(30),
        "/tiny.png": picture(5),
        "/moved.png": redirect("/1.png"),
        "/torn.png": plain("no picture"),
        "/manual/b": redirect("/manual/new"),
        **{
            f"/manual/{name}": lambda hit: plain(hit.path + hit.headers["X-Key"])
            for name in ("a", "c", "d", "new")
        },
    }
    run_scrapy("startproject", "shop", ".")
    with (tmp_path / "shop/settings.py").open("a") as settings:
        settings.write(SETTINGS)
    # The template's own is a plain generator, which today's Scrapy refuses and silkline runs.
    middlewares = tmp_path / "shop/middlewares.py"
    template = middlewares.read_text()
    middlewares.write_text(
        template.replace("def process_spider_output", "async def process_spider_output").replace(
            "for i in result", "async for i in result"
        )
    )
    (tmp_path / "shop/pipelines.py").write_text(PIPELINES)
    (tmp_path / "shop/spiders/products.py").write_text(SPIDER.format(url=site.url()))

    def outcome(name, command, *arguments):
        silkline.directory = tmp_path / name
        silkline.directory.mkdir()
        said = command(*arguments).stderr
        print(said)
        hits = Counter(site.paths())
        site.forget()
        return written(silkline.directory) | {"hits": hits}, said

    theirs, _ = outcome("theirs", run_scrapy, "crawl", "products")
    middlewares.write_text(template)
    ours, said = outcome("ours", silkline.run, "run", "products", "--max-failed", "100")
    assert ours == theirs
    assert [len(item["images"]) for item in ours["jsonl"]] == [2, 2, 1, 2]
    assert (len(ours["files"]), ours["hits"]["/1.png"], outside.hits()) == (8, 1, [])
    assert "honoured" not in said
    assert "6 kept, 6 missing" in said
    assert {site.url("/missing.png"), site.url("/moved.png")} < {
        each["url"] for each in silkline.failures()
    }
    assert {each["kind"] for each in silkline.skipped()} == {"robots", "scope"}


class Products(scrapy.Spider):
    name = "products"
    custom_settings = {"ITEM_PIPELINES": {ImagesPipeline: 1}, "IMAGES_STORE": "files"}

    def parse(self, response):
        yield from response.follow_all(css="a", callback=self.product)

    def product(self, response):
        yield {"url": response.url, "image_urls": [a.url for a in response.follow_all(css="a")]}


@pytest.fixture
def shop(site):
    """Six products, each with a picture of its own and one that they share."""
    site.routes = {"/": page(*(f"/{n}" for n in range(6)))}
    site.routes |= {f"/{n}": page("/shared.png", f"/{n}.png") for n in range(6)}
    site.fallback = lambda hit: Reply(404) if hit.path == ROBOTS else picture(20)
    return site


def test_pictures_keep_the_hosts_pace_and_its_one_slot(shop, silkline):
    settings = {"CONCURRENT_REQUESTS_PER_DOMAIN": 1, "DOWNLOAD_DELAY": 0.05}
    assert crawl(adapt(Products, settings, start_urls=[shop.url()]), output=OUTPUT).healthy
    assert [len(item["images"]) for item in silkline.items()] == [2] * 6
    assert (len(shop.paths()), shop.peak_concurrency()) == (14, 1)
    # The server may log any one request late, so that the gap after it looks short.
    starts = [hit.start for hit in shop.hits()]
    assert sorted(b - a for a, b in pairwise(starts))[len(starts) // 2] >= 0.045


def test_a_crawl_that_stops_gives_no_item_without_its_pictures(run, shop, silkline, monkeypatch):
    monkeypatch.setattr("silkline.engine.loop.GRACE", 0.2)
    settings = {"CONCURRENT_REQUESTS_PER_DOMAIN": 2, "CLOSESPIDER_ITEMCOUNT": 1}
    assert run(Products, "/", settings=settings).reason
    assert run(Products, "/").healthy
    assert [len(item["images"]) for item in silkline.items()] == [2] * 6


def test_an_item_from_start_has_no_offsite_picture(run, shop, silkline):
    class Listed(Products):
        allowed_domains = ["a.localhost"]

        async def start(self):
            urls = [shop.url(f"/{host}.png", host=f"{host}.localhost") for host in "ab"]
            yield {"image_urls": [*urls, "data:image/png,"]}

    run(Listed)
    assert (shop.paths(), len(silkline.items()[0]["images"])) == (["/a.png"], 1)


def test_a_picture_is_there_only_once_its_thumbnails_are(run, shop, tmp_path):
    class Failing(ImagesPipeline):
        def thumb_path(self, *arguments, **named):
            raise OSError("as good as a kill")

    settings = {"ITEM_PIPELINES": {ImagesPipeline: None, Failing: 1}}
    report = run(Products, "/", settings=settings | {"IMAGES_THUMBS": {"small": (8, 8)}})
    assert (report.counters["files/missing"], report.healthy) == (7, False)
    assert not list((tmp_path / "files").rglob("*.jpg"))
