import logging

import pytest

import scrapy
from scrapy import signals
from support.command import OUTPUT, QUICK
from support.site import hub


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


def test_what_cannot_change_the_items_is_one_line_in_the_log(named):
    class Demanding(Pages):
        def parse(self, response):
            self.crawler.signals.connect(self.parse, signals.request_dropped)
            for path in ("/1", "/2"):
                meta = {"download_slot": "a", "playwright": False, "own": 1}
                yield scrapy.Request(response.urljoin(path), self.page, meta=meta)

        def page(self, response):
            yield {"url": response.url}

    settings = {
        "EXTENSIONS": {"scrapy.extensions.periodic_log.PeriodicLog": 0},
        "FEEDS": {"feed.json": {"format": "json", "store_empty": False}},
        "JOBDIR": "job",
    }
    assert named(Demanding, settings) == [
        "the extension PeriodicLog",
        "the feed option store_empty",
        "the meta key download_slot",
        "the setting JOBDIR",
        "the signal request_dropped",
    ]


DEMANDING = """
    class Demanding(scrapy.Spider):
        name = "demanding"
        custom_settings = {
            "DOWNLOAD_VERIFY_CERTIFICATES": False,
            "FEEDS": {"feed.json": {"format": "json", "item_classes": ["shop.Book"]}},
            "JOBDIR": "job",
        }

        async def start(self):
            self.crawler.signals.connect(self.parse, signals.scheduler_empty)
            yield Request(SITE + "/", self.home)

        def home(self, response):
            yield from response.follow_all(css="a", meta={"impersonate": "chrome"})

        def parse(self, response):
            yield {"url": response.url}
"""


def test_what_may_change_them_is_unhealthy_until_it_is_accepted_by_name(cli, spider_file, site):
    site.routes = hub(3)
    command = "run", spider_file(DEMANDING), "-o", OUTPUT, *QUICK, "--again"
    names = ["DOWNLOAD_VERIFY_CERTIFICATES", "impersonate", "item_classes", "scheduler_empty"]
    said = cli.run(*command, exits=1).stderr
    assert f"(--run-without {','.join(names)} accepts that)" in said.partition("Finished")[2]
    assert said.count("Not honoured under silkline: the meta key impersonate") == 1
    said = cli.run(*command, "--run-without", ",".join(names[1:]), exits=1).stderr
    assert f"(--run-without {names[0]} accepts that)" in said
    cli.run(*command, "--run-without", ",".join(names))
    assert cli.paths() == ["/1", "/2"]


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
