"""Whatever a site sends, what a worker remembers of it has a bound."""

import tracemalloc
from contextlib import contextmanager

from silkline import Response, Spider
from silkline.engine.known_urls import KnownUrls
from silkline.engine.visit import robots_cache
from silkline.rules.addresses import is_private
from silkline.rules.scope import Scope
from support.site import ROBOTS, hub, plain

LONG = "x" * 100_000


@contextmanager
def keeps_at_most(megabytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[0] < megabytes << 20
    finally:
        tracemalloc.stop()


def large_robots(number):
    rules = "".join(f"Disallow: /*{number}x{n}*y\n" for n in range(2000))
    return f"User-agent: *\nDisallow: /{number}$\n{rules}"


async def test_copies_of_robots_txt_are_bounded_by_bytes(monkeypatch):
    monkeypatch.setattr(robots_cache, "IN_MEMORY", 1 << 20)
    cache = robots_cache.RobotsCache(None, "silkline")
    with keeps_at_most(2):
        for number in range(30):
            cache.remember(f"http://{number}.test", 1.0, large_robots(number).encode())
    assert not (await cache.rules("http://0.test", 1.0)).allows("http://0.test/0")


def test_each_robots_txt_is_parsed_once_even_if_none_fits(make_site, run, monkeypatch):
    sites = [make_site(hub(5) | {ROBOTS: plain(large_robots(n))}) for n in (1, 2, 3)]
    parsed, remember = [], robots_cache.RobotsCache.remember
    monkeypatch.setattr(robots_cache, "IN_MEMORY", 1)
    monkeypatch.setattr(
        robots_cache.RobotsCache, "remember", lambda *given: parsed.append(1) or remember(*given)
    )

    class Walk(Spider):
        start_urls = [site.url() for site in sites]

        def parse(self, response):
            yield {"url": response.url}
            yield from response.follow_all()

    run(Walk)
    assert [set(hub(5)) - set(site.paths()) for site in sites] == [{"/1"}, {"/2"}, {"/3"}]
    assert len(parsed) == 3


def test_known_urls_are_bounded_even_if_each_is_met_again():
    known = KnownUrls()
    with keeps_at_most(10):
        for number in range(200):
            known.learn({f"{number}{LONG}": 1})
            assert sum(known.has(f"{each}{LONG}", 1) for each in range(number, -1, -9))


def test_long_hosts_folders_and_classes_are_not_kept():
    scope = Scope("host")
    with keeps_at_most(10):
        for number in range(150):
            url = f"http://a.test/{number}{LONG}/"
            page = Response(url, f'<div class="{number}{LONG} unhidden"><a href=a>b</a>'.encode())
            assert page.links() == [url + "a"]
            assert page.main_text == "b"
            assert not scope.allows(f"http://{number}{LONG}/", url)
            assert not is_private(f"{number}{LONG}")
