"""A spider's hooks change one attempt, and get round none of the crawl's rules."""

import asyncio
import gzip
import itertools
from pathlib import Path

import pytest

from silkline import Blocked, LoggedOut, Request, Response, Retry, Skip, Spider, Stop
from support.proxies import HttpProxy
from support.site import ROBOTS, Reply, hub, in_turn, page, plain, redirect


class Titles(Spider):
    def parse(self, response):
        yield {"url": response.url, "title": response.text_of("title")}
        yield from response.follow_all()


def unlike(count):
    """As `hub`, with pages that cannot be taken for a wall."""
    return hub(count) | {f"/{n}": page(text="word " * 100 * n) for n in range(1, count)}


def gaps(hits):
    return [later.start - hit.start for hit, later in itertools.pairwise(hits)]


def test_each_attempt_is_signed_anew_and_no_signature_is_stored(run, site, silkline):
    numbers = itertools.count()

    class Signed(Titles):
        async def before_send(self, request):
            await asyncio.sleep(0)
            secret = f"s3cret{next(numbers)}"
            request.url += f"?signature={secret}"
            request.headers["X-Mine"], request.cookies = secret, {"pass": secret}

    routes = {"/": page("/old", "/gone"), "/old": redirect("/new"), "/new": page()}
    flaky = in_turn(Reply(500), routes["/"])
    site.fallback = lambda hit: (
        flaky(hit) if (path := hit.path.partition("?")[0]) == "/" else routes.get(path, Reply(404))
    )
    report = run(Signed, "/", warc="archive", cache="cache")

    assert (report.healthy, silkline.paths()) == (True, ["/", "/new"])
    secrets = [hit.headers["X-Mine"] for hit in site.hits()]
    assert len(set(secrets)) == len(secrets) == 6
    for hit, secret in zip(site.hits(), secrets, strict=True):
        assert (hit.path.partition("=")[2], hit.headers["Cookie"]) == (secret, f"pass={secret}")
    assert site.hits()[0].path.startswith(ROBOTS)
    for path in filter(Path.is_file, Path().rglob("*")):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert b"s3cret" not in data, path
    assert run(Signed, "/", cache="cache", again=True).counters["cache/hits"] == 5


def test_a_hook_answers_or_skips_without_the_site(run, site, silkline):
    class Local(Titles):
        def before_send(self, request):
            if request.url.endswith("/1"):
                request.accept_status = {404}
                return Response(request.url, page(title="Café"), status=404)
            if request.url.endswith(("/2", ROBOTS)):
                raise Skip("not this one")
            return None

    site.routes = hub(4) | {ROBOTS: plain("User-agent: *\nDisallow: /3")}
    run(Local, "/")
    assert sorted(item["title"] for item in silkline.items()) == ["A page", "Café"]
    assert site.paths() == ["/"]
    assert sorted(each["kind"] for each in silkline.skipped()) == ["robots", "spider"]


def test_a_chosen_proxy_carries_robots_txt_too_and_a_dead_one_blames_no_host(run, site, make_site):
    dead = make_site()
    dead.down()
    with HttpProxy() as proxy:
        choices = itertools.cycle([dead.url(""), proxy.url()])

        class Rotating(Titles):
            def before_send(self, request):
                request.proxy = next(choices)

        site.routes = {"/": page("/1"), "/1": page()}
        report = run(Rotating, "/")
    assert (report.items, report.failed, len(proxy.asked), site.count()) == (2, 0, 3, 3)


def test_a_changed_url_obeys_scope_robots_and_its_own_hosts_pace(run, site, make_site, silkline):
    mirror = make_site(unlike(6) | {ROBOTS: plain("User-agent: *\nDisallow: /1\nCrawl-delay: 0.2")})
    mirror.routes["/"] = page(*(site.url(f"/{number}") for number in range(1, 6)))

    class Mirrored(Titles):
        allowed_domains = ("127.0.0.1", "mirror.localhost")

        def before_send(self, request):
            path = "/" + request.url.split("/", 3)[3]
            host = "elsewhere.localhost" if path == "/2" else "mirror.localhost"
            if path != ROBOTS:
                request.url = mirror.url(path, host=host)

    run(Mirrored, "/", headers={"X-Key": "for the seed"}, per_host=8)
    assert [item["url"] for item in silkline.items()][:1] == [site.url()]
    assert silkline.paths() == mirror.paths() == ["/", "/3", "/4", "/5"]
    assert sorted(each["kind"] for each in silkline.skipped()) == ["robots", "scope"]
    assert not site.paths()
    assert not any(hit.headers["X-Key"] for hit in mirror.hits())
    assert sum(gaps(mirror.hits())) > 3 * 0.2


def test_a_changed_url_may_not_lead_to_a_private_address(run, site, make_site, silkline):
    inner = make_site({"/": page()}, address="127.0.0.2")

    class Inward(Titles):
        def before_send(self, request):
            return request if request.url.endswith(ROBOTS) else Request(inner.url())

    run(Inward, "/")
    assert (inner.count(), [each["kind"] for each in silkline.skipped()]) == (0, ["private"])


def test_a_slow_hook_is_called_once_a_page_and_keeps_the_pace(run, site, state):
    calls = []

    class Slow(Titles):
        async def before_send(self, request):
            calls.append(request.url)
            await asyncio.sleep({"1": 1.2, "2": 0.9}.get(request.url[-1], 0))

    site.routes = unlike(3)
    assert run(Slow, "/", delay=0.3, per_host=4, state=state).items == 3
    assert len(calls) == site.count() == 4
    assert gaps(site.hits())[-1] > 0.05, "both hooks end at the same moment"


def test_after_reply_sees_every_reply_and_may_replace_it(run, site, silkline):
    seen = []

    class Mending(Titles):
        def after_reply(self, response):
            seen.append(response.status)
            if response.status == 404:
                return response.replace(status=200, body=page(title="Mended é"))
            return None

    site.routes = {"/": in_turn(Reply(500), page("/old")), "/old": redirect("/gone")}
    assert run(Mending, "/").failed == 0
    assert seen == [500, 200, 302, 404]
    assert [item["title"] for item in silkline.items()] == ["A page", "Mended é"]


@pytest.mark.parametrize(
    ("error", "asked", "listed"),
    [
        (Retry("again"), 3, "failed/rejected"),
        (Blocked("a captcha"), 3, "failed/blocked"),
        (LoggedOut(), 1, "failed/rejected"),
        (Skip("no use"), 1, "skipped/spider"),
        (KeyError("mistake"), 1, "failed/callback"),
    ],
)
def test_after_reply_steers_as_a_callback_does(run, site, silkline, error, asked, listed):
    class Raising(Titles):
        async def after_reply(self, response):
            if response.url.endswith("/1"):
                raise error

    site.routes = {"/": page("/1"), "/1": page(text="Refused. " * 50)}
    report = run(Raising, "/", retries=2)
    assert (report.counters[listed], site.count("/1"), silkline.paths()) == (1, asked, ["/"])
    assert [each["attempts"] for each in silkline.failures() + silkline.skipped()] == [asked]


def test_after_reply_has_the_spider_log_in_again(run, site):
    class Member(Titles):
        def login(self):
            yield Request(site.url("/login"), self.logged_in)

        def logged_in(self, response):
            pass

        def after_reply(self, response):
            if response.status == 401:
                raise LoggedOut

    site.routes = {"/": in_turn(Reply(401), page()), "/login": page()}
    assert (run(Member, "/").items, site.count("/login")) == (1, 2)


@pytest.mark.parametrize("verdict", [Retry(), Skip(), 200, 429])
def test_a_429_pauses_the_host_whatever_a_hook_makes_of_it(run, site, verdict):
    class Overruling(Titles):
        def after_reply(self, response):
            if response.status != 429:
                return None
            if isinstance(verdict, Exception):
                raise verdict
            return response.replace(status=verdict, headers={})

    site.routes = hub(3) | {"/1": in_turn(Reply(429, {"Retry-After": "0.4"}), page())}
    run(Overruling, "/", per_host=1)
    (refusal,) = (number for number, hit in enumerate(site.hits()) if hit.status == 429)
    assert gaps(site.hits())[refusal] >= 0.4


def test_a_reply_that_waits_for_a_verdict_on_a_wall_goes_through_the_hooks_once(run, site):
    seen = []

    class Counting(Titles):
        def after_reply(self, response):
            seen.append(response.url)

    site.routes = unlike(6) | {"/2": Reply(404)}
    run(Counting, "/", per_host=1)
    assert len(seen) == len(set(seen)) == 6


def test_a_copy_is_of_the_reply_as_it_came(run, site, silkline):
    class Shouting(Titles):
        def after_reply(self, response):
            return response.replace(body=response.text.replace("page", "page!"))

    fresh = Reply(headers={"ETag": '"1"'}, body=page())
    site.routes = {"/": in_turn(fresh, Reply(304), Reply(500))}
    for counter in "status/200", "remembered/not_modified", "remembered/stood_in":
        report = run(Shouting, "/", incremental=True, retries=0, max_failed=100, max_missing=100)
        assert (report.counters[counter], silkline.items()[0]["title"]) == (1, "A page!")


def test_a_hook_stops_the_crawl_and_loses_no_page(run, site):
    class Expired(Titles):
        token = None

        def before_send(self, request):
            if not self.token:
                raise Stop("no token")

    site.routes = hub(2)
    assert run(Expired, "/").reason == "no token"
    Expired.token = "new"
    assert run(Expired, "/").items == 2


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda request: "text", "returns a Request, a Response or None, not a str"),
        (lambda request: request.headers.update(X="a\r\nb: c"), "no line break"),
    ],
)
def test_a_mistake_in_a_hook_fails_its_page_and_says_why(run, site, silkline, change, complaint):
    class Mistaken(Titles):
        def before_send(self, request):
            return change(request)

    assert not run(Mistaken, "/").healthy
    (failure,) = silkline.failures()
    assert complaint in failure["message"]
    assert "File " not in failure["traceback"]
    assert not site.paths()


@pytest.mark.parametrize("change", [{"status": "200"}, {"body": {"a": 1}}])
def test_a_reply_that_a_hook_has_spoilt_fails_its_page(run, site, silkline, change):
    class Spoiling(Titles):
        def after_reply(self, response):
            return response.replace(**change)

    run(Spoiling, "/")
    assert "after_reply() must leave a response with" in silkline.failures()[0]["message"]


def test_a_hook_that_fails_slowly_does_not_hold_up_robots_txt_for_ever(run, site):
    class Unlucky(Titles):
        async def before_send(self, request):
            if request.is_probe:
                await asyncio.sleep(1.05)
                raise TimeoutError

    site.routes = {"/": page()}
    assert (run(Unlucky, "/").items, site.count(ROBOTS)) == (1, 1)


def test_a_signature_that_a_redirect_echoes_is_not_kept(run, site, silkline):
    class Signed(Titles):
        def before_send(self, request):
            request.url += "&signature=s3cret"

    site.routes = {
        "/dir?a=1&signature=s3cret": redirect("/dir/?a=1&signature=s3cret"),
        "/dir/?a=1&signature=s3cret": page(),
    }
    run(Signed, "/dir?a=1")
    assert silkline.paths() == ["/dir/?a=1"]
