"""A tuned spider, for `silkline run` or for Scrapy: scrapy_crawl.py URL [SETTING=VALUE ...]"""

import sys
from urllib.parse import urlsplit

from scrapy.http import HtmlResponse

import scrapy


class Titles(scrapy.Spider):
    name = "titles"

    def __init__(self, root: str) -> None:
        super().__init__()
        self.root = root
        self.start_urls = [root]
        self.allowed_domains = [urlsplit(root).hostname]
        # Building a Request only for the dupefilter to drop it is most of a naive spider's time.
        self.seen = {root}

    def parse(self, response):
        if not isinstance(response, HtmlResponse):
            return
        title = response.xpath("/html/head/title/text()").get()
        yield {"url": response.url, "status": response.status, "title": title}
        # Straight from lxml, which spares a Selector for each link.
        hrefs = response.selector.root.xpath("//a/@href", smart_strings=False)
        for href in {href.partition("#")[0].strip() for href in hrefs}:
            url = response.urljoin(href)
            if url not in self.seen and url.startswith(self.root):
                self.seen.add(url)
                yield scrapy.Request(url)


def main(root: str, *settings: str) -> None:
    # Imported here, so that the file holds only what a spider's file does.
    from scrapy.crawler import AsyncCrawlerProcess

    process = AsyncCrawlerProcess(dict(pair.split("=", 1) for pair in settings))
    process.crawl(Titles, root=root)
    process.start()


if __name__ == "__main__":
    main(*sys.argv[1:])
