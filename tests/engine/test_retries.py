"""What is tried again, how often, and what is kept when it still fails."""

import pytest

from support.site import Reply, in_turn, page

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
SHORT_BODY = HEAD + b"Content-Length: 500\r\n\r\n<title>Half</title>"
ENDLESS_CHUNKS = HEAD + b"Transfer-Encoding: chunked\r\n\r\n13\r\n<title>Half</title>\r\n"


@pytest.mark.parametrize("status", [408, 429, 500, 502, 503, 504, 522, 524])
def test_a_passing_error_is_retried(site, cli, status):
    site.routes = {"/": page("/flaky"), "/flaky": in_turn(Reply(status), page())}
    cli.crawl(site.url(), "--retries", 1)
    assert cli.paths() == ["/", "/flaky"]
    assert site.count("/flaky") == 2


def test_a_lasting_refusal_is_not_retried(site, cli):
    refusals = {f"/{status}": Reply(status) for status in (400, 401, 403, 404, 410, 501)}
    site.routes = {"/": page(*refusals)} | refusals
    cli.crawl(site.url(), exits=1)
    assert site.paths() == sorted(site.routes)


def test_the_retried_statuses_are_a_setting(site, cli):
    site.routes = {"/": page("/403", "/500"), "/403": Reply(403), "/500": Reply(500)}
    cli.crawl(site.url(), "--retry-status", "403,418", "--retries", 1, exits=1)
    assert (site.count("/403"), site.count("/500")) == (2, 1)


def test_retries_back_off_and_the_failure_is_kept_with_its_cause(site, silkline):
    site.routes = {"/": page("/broken"), "/broken": Reply(500)}
    silkline.crawl(site.url(), "--backoff", 0.15, exits=1)

    hits = site.hits("/broken")
    assert len(hits) == 4
    for retry, wait in enumerate([0.15, 0.3, 0.6]):
        assert hits[retry + 1].start - hits[retry].end >= wait / 2  # Jitter may shorten it.

    [failure] = silkline.failures()
    assert failure.pop("message")
    assert failure == {
        "url": site.url("/broken"),
        "kind": "http",
        "status": 500,
        "attempts": 4,
        "referrer": site.url(),
    }
    counters = silkline.status()["counters"]
    assert (counters["retry/count"], counters["retry/max_reached"]) == (3, 1)


@pytest.mark.parametrize(
    "accident", [SHORT_BODY, ENDLESS_CHUNKS, b""], ids=["short body", "cut chunks", "no reply"]
)
def test_a_cut_reply_is_retried_and_half_a_page_is_never_a_result(site, cli, accident):
    site.routes = {"/": page("/cut", title="Whole"), "/cut": in_turn(accident, page(title="Whole"))}
    cli.crawl(site.url(), "--retries", 1)
    assert [item["title"] for item in cli.items()] == ["Whole", "Whole"]


def test_a_body_that_is_always_cut_fails_as_protocol(site, cli):
    site.routes = {"/": page("/cut"), "/cut": SHORT_BODY}
    cli.crawl(site.url(), "--retries", 1, exits=1)
    assert cli.paths() == ["/"]
    [failure] = cli.failures()
    assert (failure["kind"], failure["attempts"]) == ("protocol", 2)


def test_a_page_that_never_answers_is_retried_then_fails_as_timeout(site, silkline):
    site.routes = {"/": page("/stuck"), "/stuck": Reply(delay=30)}
    silkline.crawl(site.url(), "--timeout", 1, "--retries", 1, exits=1)
    [failure] = silkline.failures()
    assert (failure["url"], failure["kind"]) == (site.url("/stuck"), "timeout")
    assert (failure["status"], failure["attempts"]) == (None, 2)
