from twisted.internet import error

import scrapy
from scrapy import exceptions
from support.site import Gate, Reply, plain, redirect


def test_each_failure_has_the_class_that_scrapy_gives_it(both, site, make_site, spider_file):
    closed = make_site(address="127.0.0.2")
    closed.down()
    site.routes = {
        "/robots.txt": plain("User-agent: *\nDisallow: /forbidden"),
        "/404": Reply(404, body="gone"),
        "/slow": (gate := Gate("late")),
        "/large": "x" * 5000,
        "/cut": b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nshort",
        "/silent": b"",
        "/loop": redirect("/loop"),
        "/moved": redirect("/404"),
    }
    file = spider_file(f"""
        from scrapy import exceptions
        from scrapy.spidermiddlewares.httperror import HttpError
        from twisted.python.failure import Failure

        CLASSES = [HttpError] + [getattr(exceptions, name) for name in (
            "DownloadTimeoutError", "DownloadConnectionRefusedError", "DownloadCancelledError",
            "ResponseDataLossError", "DownloadFailedError", "IgnoreRequest",
        )]

        class Errbacks(Recorded):
            name = "errbacks"
            custom_settings = {{"RETRY_TIMES": 0, "ROBOTSTXT_OBEY": True}}

            async def start(self):
                metas = {{"slow": {{"download_timeout": 0.5}}, "large": {{"download_maxsize": 99}}}}
                for path in "404 moved slow large cut silent loop".split():
                    yield self.ask(f"{{SITE}}/{{path}}", path, metas.get(path))
                yield self.ask({closed.url()!r}, "refused", None)

            def ask(self, url, case, meta):
                return Request(
                    url, errback=self.failed, meta=meta, dont_filter=True,
                    cb_kwargs={{"case": case}},
                )

            async def failed(self, failure):
                assert isinstance(failure, Failure)
                if failure.request.cb_kwargs["case"] == "404":  # by now robots.txt is known
                    yield self.ask(SITE + "/forbidden", "forbidden", None)
                response = failure.value.response if failure.check(HttpError) else None
                yield {{
                    "case": failure.request.cb_kwargs["case"],
                    "url": failure.request.url,
                    "class": failure.check(*CLASSES).__name__,
                    "response": response and [response.status, response.text],
                }}
    """)
    _, ours = both(file, flags=("--patience", 1), exits=1, in_process=True)
    gate.open()
    assert len(ours.items) == 9


class Checking(scrapy.Spider):
    name = "checking"
    custom_settings = {"RETRY_TIMES": 0, "ROBOTSTXT_OBEY": False}

    async def start(self):
        meta = {"download_timeout": 0.3}
        yield scrapy.Request(self.settings["URL"], errback=self.failed, meta=meta)

    def failed(self, failure):
        self.failure = failure


def test_a_timeout_is_twisteds_too(run, site):
    site.routes["/"] = gate = Gate("late")
    run(Checking, settings={"URL": site.url()}, patience=0)
    gate.open()
    failure = run.adapter.spider.failure
    assert failure.check(error.TimeoutError)
    assert failure.check(exceptions.DownloadTimeoutError)
    assert not failure.check(error.DNSLookupError)


def test_a_name_that_does_not_resolve_is_twisteds_error_and_scrapys(run):
    # libcurl refuses such a name by itself, and asks no resolver.
    run(Checking, settings={"URL": "http://shop.onion/"}, patience=0)
    failure = run.adapter.spider.failure
    assert failure.check(error.DNSLookupError)
    assert failure.check(exceptions.CannotResolveHostError)
    assert "onion" in failure.getErrorMessage()


def test_an_errback_may_ask_for_another_page_and_never_hears_of_a_callback(run, site, silkline):
    class Fallback(scrapy.Spider):
        name = "fallback"

        async def start(self):
            yield scrapy.Request(site.url("/404"), errback=self.failed)
            yield scrapy.Request(site.url("/raises"), errback=self.failed)

        def parse(self, response):
            yield {"url": response.url}
            assert "raises" not in response.url

        def failed(self, failure):
            return scrapy.Request(site.url("/spare"), dont_filter=True)

    site.routes = {"/spare": "here", "/raises": "here"}
    report = run(Fallback)
    assert silkline.paths() == ["/spare"]
    assert report.counters["failed/callback"] == 1
