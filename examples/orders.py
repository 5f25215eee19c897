import os
from dataclasses import dataclass
from datetime import date

from silkline import LoggedOut, Request, Spider, Stop

SHOP = "http://127.0.0.1:8000"


@dataclass
class Order:
    title: str
    placed: date
    products: list[str]


class Orders(Spider):
    start_urls = [f"{SHOP}/account"]

    def login(self):
        yield Request(f"{SHOP}/login", self.fill_in)

    def fill_in(self, response):
        fields = {"username": "demo", "password": os.environ["SHOP_PASSWORD"]}
        yield response.submit("#login", fields, self.check_login)

    def check_login(self, response):
        if error := response.text_of(".error"):
            raise Stop(error)

    def parse(self, response):
        if response.css("#login"):
            raise LoggedOut
        yield from response.follow_all(css="a.order", callback=self.order)

    def order(self, response):
        if response.css("#login"):
            raise LoggedOut
        placed = date.fromisoformat(response.text_of(".date"))
        yield Order(response.text_of("h1"), placed, response.texts_of(".lines .name"))
