from decimal import Decimal

from silkline import Retry, Settings, Spider


class Products(Spider):
    start_urls = ["http://127.0.0.1:8000/"]
    settings = Settings(required_fields=["name", "price"])

    def parse(self, response):
        for link in response.css("a.shelf"):
            yield response.follow(link, self.shelf)

    def shelf(self, response):
        known = {"shelf": response.text_of("h1")}
        yield from response.follow_all(css="a.product", callback=self.product, cb_kwargs=known)
        yield from response.follow_all(css="a.next", callback=self.shelf)

    def product(self, response, shelf):
        if not response.css("h1"):
            raise Retry("an error page sent as 200")
        if response.text_of(".stock") == "Out of stock":
            self.count("sold_out")
        yield {
            "name": response.text_of("h1"),
            "shelf": shelf,
            "price": Decimal(response.text_of(".price").lstrip("$")),
            "sku": response.xpath("//th[.='SKU']/../td/text()").get(),
        }
