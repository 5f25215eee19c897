from contextlib import closing

import pytest
from aiohttp import web
from aiohttp.test_utils import make_mocked_request

from silkline.dashboard.access import Access
from support.command import Silkline
from support.site import Site, hub

TOKEN = "a-token-of-ones-own"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    with closing(Silkline(tmp_path_factory.mktemp("crawled"))) as silkline:
        with closing(Site(hub(2))) as site:
            silkline.crawl(site.url())
        silkline.environment["SILKLINE_DASHBOARD_TOKEN"] = TOKEN
        yield silkline


@pytest.fixture(scope="module")
def dashboard(crawled, start_dashboard):
    return start_dashboard(crawled, "--allow-host", "Crawl.test")


def test_on_loopback_anyone_may_look_but_is_not_told_the_token(dashboard):
    answer = dashboard.ask()
    assert (answer.status, dashboard.ask("/metrics").status) == (200, 200)
    assert TOKEN not in answer.text + str(answer.headers) + dashboard.link
    assert "default-src 'none'" in answer.headers["Content-Security-Policy"]


def test_every_change_needs_the_token(dashboard):
    for action in "pause", "resume", "pace", "retry":
        for wrong in {}, {"Authorization": "Bearer é"}, {"Cookie": f"silkline-{dashboard.port}=x"}:
            answer = dashboard.ask(f"/{action}", "POST", Origin=dashboard.origin, **wrong)
            assert answer.status == 403
        assert dashboard.ask(f"/{action}", **BEARER).status == 405
    assert dashboard.ask("/retry", "POST", **BEARER).status == 200


def test_the_link_gives_a_cookie_that_steers_only_from_the_page_itself(dashboard):
    assert dashboard.ask("/?token=wrong").status == 403
    answer = dashboard.ask(f"/?token={TOKEN}")
    assert (answer.status, answer.headers["Location"]) == (303, "/")
    cookie, _, attributes = answer.headers["Set-Cookie"].partition(";")
    assert "HttpOnly" in attributes
    assert dashboard.ask("/retry", "POST", Cookie=cookie, Origin=dashboard.origin).status == 200
    assert dashboard.ask("/retry", "POST", Cookie=cookie).status == 403
    for origin in "null", "http://other.test", "http://127.0.0.1:1":
        assert dashboard.ask("/retry", "POST", Cookie=cookie, Origin=origin).status == 403
        assert dashboard.ask(Origin=origin).status == 403


@pytest.mark.parametrize(
    ("host", "without", "with_token"),
    [
        ("localhost:9", 200, 200),
        ("[::1]:9", 200, 200),
        ("crawl.test", 403, 200),
        ("other.test", 403, 403),
        ("127.0.0.1.other.test", 403, 403),
    ],
)
def test_the_host_header_must_be_a_known_name(dashboard, host, without, with_token):
    assert dashboard.ask(Host=host).status == without
    assert dashboard.ask(Host=host, **BEARER).status == with_token


@pytest.mark.parametrize("path", ["/", "/metrics", "/static/page.css"])
async def test_on_another_address_even_looking_needs_the_token(path):
    guard = Access(TOKEN, is_local=False, hosts=["crawl.test"]).middleware()

    async def handler(_request):
        return web.Response()

    async def ask(**headers):
        try:
            return (await guard(make_mocked_request("GET", path, headers), handler)).status
        except web.HTTPException as refusal:
            return refusal.status

    for host in "192.0.2.1:8090", "crawl.test", "localhost":
        assert (await ask(Host=host), await ask(Host=host, **BEARER)) == (403, 200)
    assert await ask(Host="other.test", **BEARER) == 403


def test_a_taken_port_and_a_short_token_are_refused(crawled, dashboard, monkeypatch):
    assert "another --port" in crawled.run("dashboard", "--port", dashboard.port, exits=2).stderr
    monkeypatch.setitem(crawled.environment, "SILKLINE_DASHBOARD_TOKEN", "short")
    assert "16 or more" in crawled.run("dashboard", "--port", 0, exits=2).stderr
