"""Logs in with a form, and then asks a JSON API."""

from scrapy.http import JsonRequest

import scrapy


class Posting(scrapy.Spider):
    name = "posting"
    custom_settings = {"USER_AGENT": "shelver", "DEFAULT_REQUEST_HEADERS": {"X-Shop": "books"}}

    async def start(self):
        yield scrapy.Request(f"{self.site}/form")

    def parse(self, response):
        yield scrapy.FormRequest.from_response(
            response, formdata={"user": "Zoë"}, callback=self.ask
        )

    def ask(self, response):
        yield response.json()
        for number in (1, 2, 2):
            yield JsonRequest(f"{self.site}/echo", data={"page": number}, callback=self.answer)

    def answer(self, response):
        yield response.json() | {"kind": type(response.request).__name__}
