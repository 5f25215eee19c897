from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class Ruled(CrawlSpider):
    name = "ruled"
    allowed_domains = ["127.0.0.1"]
    rules = (
        Rule(LinkExtractor(restrict_css="a.next")),
        Rule(LinkExtractor(allow="/book/"), "book", {"shelf": "all"}, process_request="mark"),
    )

    def __init__(self, site, **arguments):
        super().__init__(**arguments)
        self.start_urls = [f"{site}/"]

    def mark(self, request, response):
        request.meta["from"] = response.url
        return request

    def parse_start_url(self, response):
        return {"start": response.url}

    def book(self, response, shelf):
        meta = response.meta
        return [{"shelf": shelf, **{key: meta[key] for key in ("link_text", "depth", "from")}}]
