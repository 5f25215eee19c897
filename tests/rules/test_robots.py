import pytest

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


def test_sitemaps_are_listed():
    assert Robots(b"Sitemap: https://a.test/s.xml", "x").sitemaps == ["https://a.test/s.xml"]


@pytest.mark.parametrize("agent", ["my-bot/1 (+a.test)", "Mozilla/5.0 (compatible; my-bot/2)"])
def test_the_product_token_is_the_crawlers_name(agent):
    assert product_token(agent) == "my-bot"
