"""Reads what Scrapy's middlewares leave in a response."""

import scrapy


class Redirected(scrapy.Spider):
    name = "redirected"

    async def start(self):
        yield scrapy.Request(f"{self.site}/")

    def parse(self, response):
        for path in (
            "/moved#top",
            "/refreshed",
            "/book/3#end",
            "/book/3",
            "/latin",
            "/book/4?q=a'b",
        ):
            yield response.follow(path, self.page, flags=["followed"])

    def page(self, response):
        yield {
            "url": response.url,
            "asked": response.request.url,
            "title": response.css("h1::text").get(),
            "encoding": response.encoding,
            "referer": response.request.headers["Referer"].decode().startswith(self.site),
            "flags": response.request.flags,
            **{key: response.meta.get(key) for key in ("redirect_urls", "redirect_reasons")},
        }
