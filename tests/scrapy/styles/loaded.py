"""Fills one item from two pages, and passes its loader from one to the other."""

from itemloaders.processors import Join, MapCompose, TakeFirst
from scrapy.loader import ItemLoader

import scrapy


class Book(scrapy.Item):
    title = scrapy.Field(input_processor=MapCompose(lambda text: f"<{text}>"))
    href = scrapy.Field()
    price = scrapy.Field(serializer=lambda price: f"about {price}")
    tags = scrapy.Field(output_processor=Join("|"))


class BookLoader(ItemLoader):
    default_item_class = Book
    default_output_processor = TakeFirst()


class Loaded(scrapy.Spider):
    name = "loaded"

    async def start(self):
        yield scrapy.Request(f"{self.site}/")

    def parse(self, response):
        for link in response.css("a.book"):
            loader = BookLoader(selector=link)
            loader.add_css("title", "::text")
            loader.add_value("tags", "listed")
            yield response.follow(link, self.book, meta={"loader": loader})

    def book(self, response):
        loader = response.meta["loader"]
        loader.add_xpath("href", "./@href")
        loader.add_value("price", response.css(".price::text").get())
        loader.add_value("tags", "read")
        yield loader.load_item()
