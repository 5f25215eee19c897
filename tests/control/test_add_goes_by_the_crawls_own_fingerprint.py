import pytest

from support.command import OUTPUT, QUICK
from support.site import page

SCRAPY = """
import scrapy
class Shop(scrapy.Spider):
    name = "shop"
    async def start(self):
        yield scrapy.Request("{seed}")
    def parse(self, response):
        yield {{"url": response.url}}
"""
CASELESS = """
import silkline
class Shop(silkline.Spider):
    start_urls = ["{seed}"]
    def fingerprint(self, url, method, body):
        return url.lower().encode()
    def parse(self, response):
        yield {{"url": response.url}}
"""


@pytest.mark.parametrize(
    ("source", "seen", "same", "different"),
    [
        (SCRAPY, "/p?utm_source=x", "/p?utm_source=x", "/p"),
        (SCRAPY, "/p?a=1&b=2", "/p?b=2&a=1", "/p?a=1&b=2&utm_source=x"),
        (CASELESS, "/page", "/PAGE", "/page?utm_source=x"),
    ],
    ids=["tracked", "reordered", "own"],
)
def test_a_seen_page_is_not_doubled_nor_a_new_one_dropped(
    cli, silkline, site, state, source, seen, same, different
):
    site.fallback = page()
    (cli.directory / "shop.py").write_text(source.format(seed=site.url(seen)))
    command = "run", "shop.py", "-o", OUTPUT, *QUICK, "--state", state
    cli.run(*command)
    # In a process of its own, which has never seen the spider.
    silkline.run("add", site.url(same), site.url(different), "--state", state)
    cli.run(*command)
    assert cli.paths() == site.paths() == sorted([seen, different])


def test_a_site_crawl_counts_another_spelling_as_seen(cli, site):
    site.fallback = page()
    cli.crawl(site.url())
    assert ": 0." in cli.run("add", site.url("/?utm_source=x")).stderr
