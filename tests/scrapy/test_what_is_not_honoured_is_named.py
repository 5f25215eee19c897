import logging

import pytest

import scrapy
from scrapy import signals
from support.site import hub


class Signed(scrapy.Request):
    pass


class Pages(scrapy.Spider):
    name = "pages"

    def parse(self, response):
        yield {"url": response.url}


@pytest.fixture
def named(run, site, caplog, monkeypatch):
    def named(spider, settings):
        monkeypatch.setattr(logging.getLogger("silkline"), "propagate", True)
        site.routes = hub(3)
        assert run(spider, "/", settings=settings).healthy
        said = (each.partition("Not honoured under silkline: ")[2] for each in caplog.messages)
        return sorted(filter(None, said))

    return named


def test_each_is_named_once(named):
    class Demanding(Pages):
        def parse(self, response):
            self.crawler.signals.connect(self.parse, signals.bytes_received)
            for path in ("/1", "/2"):
                meta = {"download_slot": "a", "playwright": False, "own": 1}
                yield Signed(response.urljoin(path), self.page, meta=meta)

        def page(self, response):
            yield {"url": response.url}

    settings = {
        "DOWNLOADER_MIDDLEWARES": {"shop.Rotate": 1},
        "SPIDER_MIDDLEWARES": {"scrapy.spidermiddlewares.referer.RefererMiddleware": None},
        "EXTENSIONS": {"scrapy.extensions.periodic_log.PeriodicLog": 0},
        "ITEM_PIPELINES": {"scrapy.pipelines.files.FilesPipeline": 1},
        "ADDONS": {"shop.Addon": 1},
        "AUTOTHROTTLE_ENABLED": True,
        "DOWNLOAD_VERIFY_CERTIFICATES": False,
        "FEEDS": {"feed.json": {"format": "json", "indent": 2}},
        "JOBDIR": "job",
    }
    assert named(Demanding, settings) == [
        "switching off the middleware scrapy.spidermiddlewares.referer.RefererMiddleware",
        "the class Signed; it is sent as a plain Request",
        "the extension PeriodicLog",
        "the feed option indent",
        "the meta key download_slot",
        "the middleware shop.Rotate",
        "the pipeline FilesPipeline, which downloads files",
        "the setting ADDONS",
        "the setting AUTOTHROTTLE_ENABLED",
        "the setting DOWNLOAD_VERIFY_CERTIFICATES",
        "the setting JOBDIR",
        "the signal bytes_received",
    ]


def test_what_asks_for_nothing_is_not_named(named):
    settings = {
        "ADDONS": {},
        "AUTOTHROTTLE_ENABLED": "0",
        "DOWNLOAD_VERIFY_CERTIFICATES": True,
        "EXTENSIONS": {"scrapy.extensions.telnet.TelnetConsole": None},
        "MONGO_DATABASE": "the project's own",
        "RANDOMIZE_DOWNLOAD_DELAY": False,
        "REQUEST_FINGERPRINTER_IMPLEMENTATION": "2.7",
        "TELNETCONSOLE_ENABLED": "0",
        "TWISTED_REACTOR": "twisted.internet.asyncioreactor.AsyncioSelectorReactor",
    }
    assert named(Pages, settings) == []
