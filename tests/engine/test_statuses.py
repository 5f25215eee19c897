"""What reaches a callback, what is retried, and what an errback gets."""

import pytest

from silkline import Request, Retry, Settings, Spider
from support.site import Reply, in_turn, page, redirect


class Statuses(Spider):
    def parse(self, response):
        if "oops" in response.text:
            raise Retry("an error page")
        yield {"url": response.url, "status": response.status}


def test_what_is_held_back_reaches_the_errback_and_the_list(site, silkline, run):
    failures = []

    class Fallback(Statuses):
        def start(self):
            yield Request(site.url("/"), errback=self.instead, cb_kwargs={"n": 1})

        async def instead(self, failure):
            failures.append(failure)
            yield {"url": failure.request.url}
            yield Request(site.url("/mirror"))

    site.routes = {"/": Reply(500, body="sorry"), "/mirror": page()}
    run(Fallback, retries=1)
    [failure] = failures
    assert (failure.kind, failure.status, failure.attempts) == ("http", 500, 2)
    assert (failure.response.text, failure.request.cb_kwargs) == ("sorry", {"n": 1})
    assert silkline.paths() == ["/", "/mirror"]
    assert [each["url"] for each in silkline.failures()] == [site.url()]


@pytest.mark.parametrize("level", ["crawl", "spider", "request"])
def test_a_status_can_be_accepted_at_each_level(site, run, level):
    def at(where):
        return {"accept_status": {404}} if level == where else {}

    class Accepts(Statuses):
        settings = Settings(**at("spider"))

        def start(self):
            return [Request(site.url(path), **at("request")) for path in ("/404", "/403")]

    site.routes["/403"] = Reply(403)
    report = run(Accepts, **at("crawl"))
    assert (report.items, report.failed) == (1, 1)


@pytest.mark.parametrize("retries", [0, 5])
@pytest.mark.parametrize(("reply", "kind"), [(Reply(500), "http"), ("oops", "rejected")])
def test_retry_has_the_limits_and_counters_of_any_retry(site, run, retries, reply, kind):
    class Patient(Statuses):
        def start(self):
            yield Request(site.url(), retries=retries)

        def on_error(self, failure):
            self.count("attempts", failure.attempts)

    site.routes["/"] = reply
    counters = run(Patient, backoff=0.001).counters
    assert site.count("/") == counters["attempts"] == retries + 1
    assert counters.get("retry/count", 0) == retries
    assert counters["retry/max_reached"] == counters[f"failed/{kind}"] == 1


@pytest.mark.parametrize("elsewhere", [False, True])
def test_retry_asks_for_the_page_and_not_the_error_it_led_to(site, make_site, run, elsewhere):
    errors = make_site() if elsewhere else site
    errors.routes["/error"] = "oops"
    site.routes["/"] = in_turn(redirect(errors.url("/error")), page())
    site.routes["/never"] = redirect(errors.url("/error"))
    report = run(Statuses, "/", "/never")
    assert (report.items, report.failed, site.count("/never")) == (1, 1, 4)


def test_a_redirect_to_a_page_already_seen_still_reaches_its_callback(site, silkline, run):
    site.routes = {"/": page(), "/a": redirect("/"), "/b": redirect("/")}
    run(Statuses, *site.routes)
    assert silkline.paths() == ["/"] * 3


def test_an_errback_that_raises_is_on_record_with_the_failure(silkline, run):
    class Clumsy(Statuses):
        def on_error(self, failure):
            raise KeyError("in the errback")

    assert run(Clumsy, "/gone").exit_code == 1
    [failure] = silkline.failures()
    assert failure["status"] == 404
    assert "in the errback" in failure["traceback"]
