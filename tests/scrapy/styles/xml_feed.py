from scrapy.spiders import XMLFeedSpider


class XmlFeed(XMLFeedSpider):
    name = "xml_feed"
    itertag = "book"

    def __init__(self, site, **arguments):
        super().__init__(**arguments)
        self.start_urls = [f"{site}/books.xml"]

    def parse_node(self, response, node):
        return {"id": node.xpath("@id").get(), "title": node.xpath("text()").get()}
