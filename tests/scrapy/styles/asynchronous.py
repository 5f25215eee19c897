import asyncio
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import scrapy


@dataclass
class Book:
    title: str
    price: Decimal
    seen: date


class Asynchronous(scrapy.Spider):
    name = "asynchronous"

    async def start(self):
        await asyncio.sleep(0)
        yield scrapy.Request(f"{self.site}/")

    async def parse(self, response):
        for link in response.css("a.book"):
            await asyncio.sleep(0)
            yield response.follow(link, self.book, priority=5)

    async def book(self, response):
        price = Decimal(response.css(".price::text").get()[1:])
        return Book(response.css("h1::text").get(), price, date(2024, 2, 29))
