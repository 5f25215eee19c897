import random
import tracemalloc
from itertools import product

import pytest
from protego import Protego

from silkline.rules import robots_patterns
from silkline.rules.robots import MAX_SIZE, Robots, product_token

ALL = b"User-agent: *\n"


@pytest.mark.parametrize(
    ("body", "path", "allowed"),
    [
        (b"", "/", True),
        (b"<html>\xff", "/", True),
        (ALL + b"Disallow:", "/", True),
        (b"\xef\xbb\xbf" + ALL + b"Disallow: /", "/x", False),
        (ALL + b"Disallow: /a\nAllow: /a/b", "/a/b", True),
        (ALL + b"Disallow: /a\nAllow: /a", "/a", True),
        (ALL + b"Disallow: /*.pdf$", "/x.pdf", False),
        (ALL + b"Disallow: /*.pdf$", "/x.pdf?y", True),
        (ALL + "Disallow: /é".encode(), "/%C3%A9", False),
        (ALL + b"Disallow: /\nUser-agent: SilkLine\nDisallow: /x", "/y", True),
        (b"User-agent: silk\nDisallow: /", "/", True),
        (b"User-agent: silkline-news\nDisallow: /", "/", True),
        (b"User-agent: silkline/2.0\nDisallow: /", "/", False),
        (b"User-agent: silkline\nNoise: 1\nCrawl-delay: 1\nUser-agent: b\nDisallow: /", "/", False),
        (b"User-agent: silkline\nDisallow:\nUser-agent: b\nDisallow: /", "/", True),
    ],
)
def test_rules_follow_the_standard(body, path, allowed):
    assert Robots(body, "silkline/1").allows("https://a.test" + path) is allowed


def test_a_rule_cut_by_the_size_limit_is_dropped():
    body = (ALL + b"Disallow: /x\n#").ljust(MAX_SIZE - 12) + b"\nDisallow: /private"
    robots = Robots(body, "silkline")
    assert robots.allows("https://a.test/y")
    assert not robots.allows("https://a.test/x")


@pytest.mark.parametrize(("text", "delay"), [(b"2.5", 2.5), (b"-1", 0), (b"soon", 0), (b"nan", 0)])
def test_crawl_delay(text, delay):
    assert Robots(ALL + b"Crawl-delay: " + text, "silkline").crawl_delay == delay


def test_a_crawl_delay_is_for_the_names_above_it():
    body = b"User-agent: a\nCrawl-delay: 9\nUser-agent: b\nDisallow: /x"
    assert [Robots(body, name).crawl_delay for name in "ab"] == [9, 0]
    assert Robots(body.replace(b"Disallow: /x", b"Crawl-delay: 500"), "a").crawl_delay == 9


def test_sitemaps_are_listed():
    assert Robots(b"Sitemap: https://a.test/s.xml", "x").sitemaps == ["https://a.test/s.xml"]


@pytest.mark.parametrize("agent", ["my-bot/1 (+a.test)", "Mozilla/5.0 (compatible; my-bot/2)"])
def test_the_product_token_is_the_crawlers_name(agent):
    assert product_token(agent) == "my-bot"


def test_rules_are_matched_as_by_scrapys_parser():
    pick = random.Random(1)
    odd = ["$", "?", "%2F", "%2a", "é", "%C3%A9", "%", "=", "%3d", "/index.html"]
    fields = ["Allow: /", "Disallow: /"] * 20 + ["Disallow:", "disallow /"]
    agents = ["user agent line", "User-agent: Silkline*", "User-agent: *"]
    for turn in range(120):
        letters = [*"ab/*", *odd * (turn % 2)]
        words = ["".join(pick.choices(letters, k=pick.randrange(8))) for _ in range(320)]
        lines = [pick.choice(fields) + word for word in words[: pick.choice([3, 30, 300])]]
        lines = pick.sample([*lines, *agents], len(lines)) if turn % 3 else lines
        text = "\n".join(["User-agent: *", *lines])
        ours, theirs = Robots(text.encode(), "silkline"), Protego.parse(text)
        for url in (f"http://a.test/{word}" for word in words[300:]):
            assert ours.allows(url) == theirs.can_fetch(url, "silkline"), (text, url)


@pytest.mark.parametrize("shape", ["/*x{}*y$", "/*a*{}*y", "/{}/*y", "/*?x{}*y"])
def test_a_path_is_tried_against_few_of_20000_rules(shape, monkeypatch):
    rules = "".join(f"Disallow: {shape.format(n)}\n" for n in range(20_000))
    robots = Robots(ALL + rules.encode(), "silkline")
    monkeypatch.setattr(robots_patterns, "MAX_STEPS", 0)  # which leaves ten for each character
    assert robots.allows("https://a.test/catalogue/a-product-with-a-name-x12/index.html")
    monkeypatch.undo()
    assert not robots.allows("https://a.test/7777/a?x7777y")


def test_a_path_that_takes_too_long_to_judge_is_not_allowed():
    rules = ("Disallow: /*" + "*".join(each) + "*Z\n" for each in product("abcde", repeat=6))
    robots = Robots(ALL + "".join(rules).encode(), "silkline")
    assert not robots.allows("https://a.test/" + "abcde" * 6)
    assert robots.allows("https://a.test/other")


def test_many_agents_do_not_multiply_many_rules():
    agents = "".join(f"User-agent: bot{n}\n" for n in range(10_000))
    body = ALL + (agents + "".join(f"Disallow: /{n}/\n" for n in range(10_000))).encode()
    tracemalloc.start()
    robots = Robots(body, "silkline")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * len(body)
    assert not robots.allows("https://a.test/9999/")
