from support.command import OUTPUT, QUICK
from support.site import hub


def test_a_pipeline_may_wait_on_the_reactor_and_the_process_still_ends(silkline, site, spider_file):
    file = spider_file("""
        from twisted.internet import task, threads

        class Waiting:
            def process_item(self, item):
                from twisted.internet import reactor
                later = task.deferLater(reactor, 0.01, lambda: item)
                return later.addCallback(lambda item: threads.deferToThread(dict, item, seen=True))

        class Pages(scrapy.Spider):
            name = "pages"
            start_urls = [SITE + "/", SITE + "/1"]
            custom_settings = {"ITEM_PIPELINES": {Waiting: 1}}

            def parse(self, response):
                yield {"url": response.url}
    """)
    site.routes = hub(2)
    silkline.run("run", file, "-o", OUTPUT, *QUICK)
    assert [item["seen"] for item in silkline.items()] == [True, True]
