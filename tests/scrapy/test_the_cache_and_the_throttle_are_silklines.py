import pytest

import scrapy
from silkline.scrapy import adapt
from support.site import Reply, page

CACHE = {"HTTPCACHE_ENABLED": True}


class Pages(scrapy.Spider):
    name = "pages"

    def parse(self, response):
        yield {"url": response.url, "is_cached": "cached" in response.flags}
        for link in response.follow_all(css="a"):
            yield link.replace(meta={"dont_cache": link.url.endswith("/live")})


class Passing:
    def process_request(self, request):
        pass


@pytest.mark.parametrize("middlewares", [{}, {Passing: 543}])
def test_a_second_run_comes_from_the_cache(run, site, silkline, middlewares):
    site.routes = {"/": page("/1", "/live"), "/1": page(), "/live": page()}
    settings = CACHE | {"DOWNLOADER_MIDDLEWARES": middlewares}
    run(Pages, "/", settings=settings)
    site.forget()
    assert run(Pages, "/", settings=settings, again=True).healthy
    assert site.paths() == ["/live"]
    assert sorted(item["is_cached"] for item in silkline.items()) == [False, True, True]


def test_an_expired_reply_is_fetched_again(run, site):
    site.routes = {"/": page()}
    run(Pages, "/", settings=CACHE)
    run(Pages, "/", settings=CACHE | {"HTTPCACHE_EXPIRATION_SECS": 0.001}, again=True)
    assert site.paths() == ["/", "/"]


def test_the_standards_policy_asks_whether_a_page_has_changed(run, site, silkline):
    fresh = Reply(headers={"ETag": '"1"'}, body=page())
    site.routes = {"/": lambda hit: Reply(304) if hit.headers["If-None-Match"] else fresh}
    settings = CACHE | {"HTTPCACHE_POLICY": "scrapy.extensions.httpcache.RFC2616Policy"}
    for _ in range(2):
        assert run(Pages, "/", settings=settings).healthy
    assert [hit.status for hit in site.hits("/")] == [200, 304]
    assert silkline.items() == [{"url": site.url(), "is_cached": True}]


@pytest.mark.parametrize(("target", "most", "per_host"), [(1.0, 8, 1), (2.5, 8, 3), (16, 4, 4)])
def test_the_throttles_target_limits_a_hosts_requests(target, most, per_host):
    settings = {
        "AUTOTHROTTLE_ENABLED": True,
        "AUTOTHROTTLE_TARGET_CONCURRENCY": target,
        "CONCURRENT_REQUESTS_PER_DOMAIN": most,
    }
    assert adapt(Pages, settings).settings.per_host == per_host
