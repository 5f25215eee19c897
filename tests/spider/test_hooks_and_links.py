"""What a spider may write that no common example does."""

import pytest

from silkline import Request, Retry, Spider, UsageError, crawl
from support.site import page, redirect


@pytest.fixture
def options(tmp_path):
    return {"state": tmp_path / "state.db", "output": tmp_path / "items.jsonl", "delay": 0}


def test_one_relative_link_on_two_pages_leads_to_two_pages(site, options):
    site.fallback = page()

    class Relative(Spider):
        start_urls = (Request(site.url("/a/")),)

        def parse(self, response):
            yield {"url": response.url}
            if response.url.endswith("/"):
                yield Request("detail")
                yield Request("/b/")

    assert crawl(Relative, **options).healthy
    assert site.paths() == ["/a/", "/a/detail", "/b/", "/b/detail"]


def test_retry_backs_off_after_a_redirect_to_another_origin(site, make_site, options):
    other = make_site({"/error": page()})
    site.routes["/"] = redirect(other.url("/error"))

    class Doubtful(Spider):
        start_urls = (site.url(),)

        def parse(self, response):
            raise Retry

    assert crawl(Doubtful, retries=1, backoff=0.5, **options).counters["failed/rejected"] == 1
    first, second = site.hits("/")
    assert second.start - first.start >= 0.5
    assert other.paths() == ["/error", "/error"]


def test_an_error_in_allows_fails_only_that_redirect(site, options):
    site.routes["/"] = redirect("/next")

    class Fussy(Spider):
        start_urls = (site.url(),)

        def allows(self, url, home):
            raise KeyError(url)

    report = crawl(Fussy, **options)
    assert (report.exit_code, report.counters["failed/callback"]) == (1, 1)


def test_an_error_in_on_attempt_stops_the_crawl_and_hides_a_password(site, options, silkline):
    class Broken(Spider):
        start_urls = (site.url(),)

        def on_attempt(self, counters):
            raise OSError("db://ann:hunter2@host")

    assert crawl(Broken, **options).exit_code == 3
    reason = silkline.status("--state", options["state"])["reason"]
    assert reason == "on_attempt() raised OSError: db://ann:***@host"


def test_allowed_domains_must_be_domains(options):
    class Vague(Spider):
        allowed_domains = ("bad host",)

    with pytest.raises(UsageError, match="allowed_domains"):
        crawl(Vague, **options)
