import scrapy


class Shop(scrapy.Spider):
    name = "shop"
    start_urls = ["http://127.0.0.1:8000/"]

    def parse(self, response):
        yield from response.follow_all(css="a.shelf, a.next")
        for name in response.css("a.product::text").getall():
            yield {"name": name}
