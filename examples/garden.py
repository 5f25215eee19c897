"""One shelf of the practice shop: an argument, an async callback and a filter on items."""

from silkline import Request, Settings, Spider, crawl


class Shelf(Spider):
    allowed_domains = ["127.0.0.1"]
    settings = Settings(retries=5, delay=0)
    shelf = "kitchen"  # -a shelf=garden replaces it

    def start(self):
        yield Request(f"http://127.0.0.1:8000/shelves/{self.shelf}")

    async def parse(self, response):
        for name in response.texts_of("a.product"):
            yield {"name": name}
        for request in response.follow_all(css="a.next"):
            yield request

    def process_item(self, item):
        return None if "Rake" in item["name"] else item


report = crawl(Shelf, output="garden.jsonl", arguments={"shelf": "garden"})
assert (report.items, report.counters["items/dropped"]) == (9, 1)
