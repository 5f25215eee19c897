"""Proxies, basic auth and headers, and that their passwords stay out of sight."""

import base64

import pytest

from silkline import Request, Spider
from support.proxies import HttpProxy, SocksProxy
from support.site import Reply, hub, page, redirect, reserve_port


class Walk(Spider):
    def parse(self, response):
        yield {"url": response.url}
        yield from response.follow_all()


@pytest.mark.parametrize("kind", [HttpProxy, SocksProxy])
def test_every_request_goes_through_the_proxy(site, run, kind):
    class Named(Walk):
        start_urls = [site.url(host="shop.localhost")]

    site.routes = {"/": Reply(headers={"Connection": "close"}, body=page("/1")), "/1": page()}
    site.fallback = Reply(404, {"Connection": "close"})
    with kind("user:secret") as proxy:
        assert run(Named, proxy=proxy.url()).items == 2
    assert proxy.asked == [("shop.localhost", site.port)] * 3
    assert not any(hit.headers["Proxy-Authorization"] for hit in site.hits())


def test_a_list_of_proxies_is_shared_and_outlives_a_dead_one(site, run):
    site.routes = hub(60)
    with HttpProxy() as first, SocksProxy() as second, reserve_port("127.0.0.1") as dead:
        proxies = [first.url(), second.url(), f"http://127.0.0.1:{dead.getsockname()[1]}"]
        assert run(Walk, "/", proxy=proxies).items == 60
    assert first.asked
    assert second.asked


def test_a_request_can_have_its_own_proxy(site, run):
    class Own(Walk):
        def start(self):
            yield Request(site.url("/1"), form={"a": 1}, proxy=proxy.url())
            yield site.url("/2")

    site.routes = hub(3)
    with HttpProxy() as proxy:
        assert run(Own, ignore_robots=True).items == 2
    assert len(proxy.asked) == 1
    assert site.hits("/1")[0].body == b"a=1"


def test_credentials_and_headers_do_not_follow_a_redirect_elsewhere(site, make_site, run):
    other = make_site({"/": page()})
    site.routes["/"] = redirect(other.url())
    run(Walk, "/", auth="me:pw", headers={"X-Key": "k"})
    sent = [
        (h.headers["Authorization"], h.headers["X-Key"]) for h in site.hits("/") + other.hits("/")
    ]
    assert sent == [(f"Basic {base64.b64encode(b'me:pw').decode()}", "k"), (None, None)]


@pytest.mark.parametrize("kind", [HttpProxy, SocksProxy])
def test_passwords_are_absent_from_logs_and_reports(site, make_site, silkline, spider_file, kind):
    command = spider_file("""
        class Leaky(Spider):
            def start(self):
                yield SITE.replace("//", "//me:hunter2@") + "/?password=" + self.password
    """)
    hook = make_site({"/hunter2": Reply(204)})
    with kind("user:right") as proxy:
        options = "--proxy", proxy.url("user:hunter2"), "--notify", hook.url("/hunter2")
        shown = [silkline.run(*command, *options, "-a", "password=hunter2", exits=3).stderr]
    shown += [silkline.run(name, "--json").stdout for name in ("status", "failures")]
    shown.append(hook.hits()[0].body.decode())
    assert "hunter2" not in "".join(shown)
