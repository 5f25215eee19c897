from silkline import Click, Request, Spider


class Offers(Spider):
    def start(self):
        yield Request("http://127.0.0.1:8000/today", render=[Click("button.more", repeat=20)])

    def parse(self, response):
        batches = [call.json() for call in response.calls if "/api/offers" in call.url]
        stock = {offer["name"]: offer["stock"] for batch in batches for offer in batch["offers"]}
        for card in response.css(".offer"):
            name = card.css("a::text").get()
            yield {"name": name, "price": card.css(".price::text").get(), "stock": stock[name]}
