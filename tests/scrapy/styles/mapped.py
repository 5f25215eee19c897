from scrapy.spiders import SitemapSpider


class Mapped(SitemapSpider):
    name = "mapped"
    sitemap_rules = [("/book/", "book")]

    def __init__(self, site, **arguments):
        super().__init__(**arguments)
        self.sitemap_urls = [f"{site}/robots.txt"]

    def book(self, response):
        yield {"url": response.url, "price": response.css(".price::text").re_first(r"[\d.]+")}
