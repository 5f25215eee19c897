from silkline import Spider


class Shelves(Spider):
    start_urls = ["http://127.0.0.1:8000/"]

    def parse(self, response):
        for link in response.css("a.shelf"):
            yield {"shelf": link.css("::text").get(), "url": response.urljoin(link.attrib["href"])}
