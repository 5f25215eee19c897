import scrapy
from support.site import Reply, page

NAMES = (
    "downloader/request_count",
    "downloader/response_count",
    "downloader/response_status_count/200",
    "downloader/response_status_count/404",
    "downloader/response_status_count/500",
    "httperror/response_ignored_count",
    "item_scraped_count",
    "log_count/ERROR",
    "response_received_count",
    "retry/count",
    "retry/max_reached",
    "retry/reason_count/500 Internal Server Error",
    "retry/reason_count/empty",
    "spider_exceptions/KeyError",
)


def test_the_server_and_the_statistics_see_the_same_attempts(both, site, spider_file):
    site.routes = {
        "/mends": lambda hit: Reply(500 if site.count("/mends") < 3 else 200),
        "/mixed": lambda hit: Reply(500 if site.count("/mixed") % 2 else 200),
        "/empty": Reply(),
        "/raises": Reply(),
        "/403": Reply(403),
        "/404": Reply(404),
        "/502": Reply(502),
        "/503": Reply(503),
        "/robots.txt": Reply(404),
    }
    site.fallback = Reply(500)
    file = spider_file("""
        from scrapy.downloadermiddlewares.retry import get_retry_request

        class Attempts(Recorded):
            name = "attempts"
            custom_settings = {"RETRY_TIMES": 3, "RETRY_HTTP_CODES": [500, 503, 403]}

            async def start(self):
                for path in ("500", "503", "502", "403", "404", "mends"):
                    yield Request(f"{SITE}/{path}")
                yield Request(f"{SITE}/more", meta={"max_retry_times": 4})
                yield Request(f"{SITE}/none", meta={"max_retry_times": 0})
                yield Request(f"{SITE}/accepted", meta={"handle_httpstatus_list": [500]})
                yield Request(f"{SITE}/empty", self.picky)
                yield Request(f"{SITE}/mixed", self.picky)
                yield Request(f"{SITE}/raises", self.raises)

            def parse(self, response):
                yield {"url": response.url, "retries": response.meta.get("retry_times")}

            def picky(self, response):
                again = get_retry_request(response.request, spider=self, reason="empty")
                yield again or {"url": response.url, "retries": response.meta["retry_times"]}

            def raises(self, response):
                raise KeyError("price")
    """)
    theirs, ours = both(file, exits=1, in_process=True)
    assert ours.hits == theirs.hits
    assert (ours.hits["/500"], ours.hits["/more"], ours.hits["/502"]) == (4, 5, 1)
    assert {n: ours.stats.get(n) for n in NAMES} == {n: theirs.stats[n] for n in NAMES}


class Asking(scrapy.Spider):
    name = "asking"

    async def start(self):
        for url in self.start_urls:
            name = url.rpartition("/")[2]
            yield scrapy.Request(url, method=self.settings.get("METHOD", "GET"), meta={name: True})

    def parse(self, response):
        yield {"url": response.url}


def test_retries_can_be_switched_off(run, site):
    site.routes = {"/dont_retry": Reply(500), "/usual": Reply(500)}
    report = run(Asking, "/dont_retry", "/usual")
    assert (site.count("/dont_retry"), site.count("/usual")) == (1, 3)
    assert report.counters["log_count/ERROR"] == 1
    site.forget()
    run(Asking, "/usual", settings={"RETRY_ENABLED": False}, fresh=True)
    assert site.count("/usual") == 1


def test_a_post_is_retried_only_if_it_says_idempotent(run, site):
    site.routes = {"/idempotent": Reply(500), "/usual": Reply(500)}
    run(Asking, "/idempotent", "/usual", settings={"METHOD": "POST"})
    assert (site.count("/idempotent"), site.count("/usual")) == (3, 1)


def test_fail_if_takes_scrapy_names(run, site):
    site.routes = {"/": page(), "/500": Reply(500)}
    broken = [
        "downloader/response_status_count/404 > 0",
        "retry/max_reached > 0",
        "log_count/ERROR > 0",
        "item_scraped_count < 2",
    ]
    kept = ["downloader/response_status_count/404 > 1", "item_scraped_count < 1"]
    report = run(Asking, "/", "/404", "/500", fail_if=broken + kept, max_failed=100)
    assert report.exit_code == 1
    assert [problem.split("'")[1] for problem in report.problems] == broken
