"""The crawl that the fixtures of stored formats hold, part done.

Its site is reached through a proxy, so that its stored URLs need no fixed port.
"""

from datetime import date
from decimal import Decimal

from silkline import Spider
from support.site import Reply, page

SEED = "http://shop.test/"
PRODUCTS = range(1, 7)
FIRST_PAGES = 3


def routes(mended):
    home = page("/", *(f"/{number}" for number in PRODUCTS), title="Shop")
    found = {SEED: Reply(headers={"Set-Cookie": "visit=kept"}, body=home)}
    for number in PRODUCTS:
        text = "A café kettle." if number == 2 else "A plain pot."
        found[f"{SEED}{number}"] = page("/", title=f"Product {number}", text=text)
    return found if mended else found | {f"{SEED}1": Reply(500)}


class Shop(Spider):
    start_urls = (SEED,)

    def parse(self, response):
        terms = {"price": Decimal("1.50"), "day": date(2020, 2, 29)}
        yield from response.follow_all(callback=self.product, cb_kwargs=terms)

    def product(self, response, price, day):
        yield {"title": response.text_of("title"), "price": price * 2, "year": day.year}
        yield from response.follow_all()
