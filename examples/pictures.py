from silkline import Retry, Spider


class Pictures(Spider):
    start_urls = ["http://127.0.0.1:8000/"]

    def parse(self, response):
        yield from response.follow_all(css="a.shelf, a.next")
        yield from response.follow_all(css="a.product", callback=self.product)

    def product(self, response):
        if not response.css("h1"):
            raise Retry("an error page sent as 200")
        yield {"name": response.text_of("h1"), "image": response.download("img.main")}
