"""The spider of Scrapy's tutorial."""

import scrapy


class Paginated(scrapy.Spider):
    name = "paginated"

    def __init__(self, site, **arguments):
        super().__init__(**arguments)
        self.start_urls = [site]

    def parse(self, response):
        for link in response.css("a.book"):
            yield {"title": link.css("::text").get(), "on": response.url}
        yield from response.follow_all(css="a.next")
