"""scrapy-playwright, as its README sets it up: playwright_crawl.py URL OUTPUT TABS BROWSER"""

import sys

from scrapy.crawler import AsyncCrawlerProcess
from scrapy_playwright.page import PageMethod

import scrapy

_HANDLER = "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"
_STAY_ON_LOOPBACK = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Shop(scrapy.Spider):
    name = "shop"

    def __init__(self, root: str) -> None:
        super().__init__()
        self.root = root

    async def start(self):
        yield _rendered(self.root)

    def parse(self, response):
        yield {"url": response.url, "text": " ".join(response.css("article ::text").getall())}
        for href in response.css("article a::attr(href)").getall():
            yield _rendered(response.urljoin(href))


def _rendered(url: str) -> scrapy.Request:
    # Without the wait, most pages are taken before their data has come.
    wait = PageMethod("wait_for_selector", "article h1")
    return scrapy.Request(url, meta={"playwright": True, "playwright_page_methods": [wait]})


def main(root: str, output: str, tabs: str, browser: str) -> None:
    settings = {
        "DOWNLOAD_HANDLERS": {"http": _HANDLER, "https": _HANDLER},
        "PLAYWRIGHT_LAUNCH_OPTIONS": {"executable_path": browser, "args": _STAY_ON_LOOPBACK},
        "CONCURRENT_REQUESTS": int(tabs),
        "CONCURRENT_REQUESTS_PER_DOMAIN": int(tabs),
        "DOWNLOAD_DELAY": 0,
        "FEEDS": {output: {"format": "jsonlines"}},
        "LOG_LEVEL": "WARNING",
        "ROBOTSTXT_OBEY": False,
        # Consoles that would each listen on a port.
        "REMOTE_CONTROL_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
    }
    process = AsyncCrawlerProcess(settings)
    process.crawl(Shop, root=root)
    process.start()


if __name__ == "__main__":
    main(*sys.argv[1:])
