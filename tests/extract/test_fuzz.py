"""No sitemap and no list of seeds can crash its parser or keep it busy."""

import gzip
import random
import time
from contextlib import contextmanager, suppress

import pytest

from silkline.errors import PageLimitError, UsageError
from silkline.extract import seed_lists, sitemaps
from silkline.rules import urls

URL = "http://127.0.0.1/"
ROOTS = ["", "<urlset>", "<sitemapindex>", "<feed><entry>"]
MARKUP = [
    *"<loc> </loc> <item> </item> <guid> <image> <link <a: < > <!-- --> <![CDATA[ ]]> <?".split(),  # noqa: SIM905
    *[
        "&#",
        "&#xD800;",
        "&#0;",
        "&amp;",
        ' href="',
        '"',
        ' xml:base="',
        "<loc> ",
        "<link a",
        "<rss ",
        "<!-- ",
    ],
    *[URL, "http://[", "sitemap", " ", "\n", "\r", "\0", "é"],
]
CELLS = [
    *" \t\n,;|\"'#[.:/@?-1aé\ufeff\xa0",
    *[URL, f",{URL}", f" {URL}", "url", "a.", ".aa", "a:", "://a:", ", ", "](", "?password"],
]


def read_sitemap(body):
    with suppress(PageLimitError):
        sitemaps.is_xml(body)
        found = sitemaps.read(body, URL, 1_000_000)
        return [*found.pages, *found.sitemaps] if found else []
    return []


def read_seeds(text, is_table):
    with suppress(UsageError):
        return list(seed_lists.read((line + "\n" for line in text.split("\n")), is_table))
    return []


def test_any_sitemap_gives_web_urls_or_a_stated_limit():
    chance = random.Random(1)
    for _ in range(3000):
        body = (chance.choice(ROOTS) + "".join(chance.choices(MARKUP, k=30))).encode()
        body = bytearray(gzip.compress(body, mtime=0) if chance.random() < 0.2 else body)
        if chance.random() < 0.1:
            body[chance.randrange(len(body))] = chance.randrange(256)
        for url in read_sitemap(bytes(body)):
            assert urls.is_web(url), body


def test_any_list_gives_web_urls_or_reasons():
    chance = random.Random(2)
    for _ in range(3000):
        text = "".join(chance.choices(CELLS, k=30))
        for line in read_seeds(text, chance.random() < 0.5):
            assert urls.is_web(line.url) if line.url else line.problem, text
            assert 1 <= line.number <= text.count("\n") + 1


def long_run(piece):
    """So long that to read the rest again from each piece would take 2e9 steps."""
    return piece * int(64_000 / len(piece) ** 0.5)


@contextmanager
def linear_time(piece):
    """At most a nanosecond for each of those steps, by a clock that stands while others run."""
    began = time.thread_time()
    yield
    assert time.thread_time() - began < 2, piece


@pytest.mark.parametrize("start", [*ROOTS, "<urlset><loc>", "<feed><entry><link ", URL])
def test_a_sitemap_takes_linear_time(start):
    for piece in MARKUP:
        with linear_time(piece):
            read_sitemap(f"{start}{long_run(piece)}></loc>".encode())


@pytest.mark.parametrize("start", ["", URL, f"name,url\na,{URL}\nb,"])
def test_a_list_takes_linear_time(start):
    for piece in CELLS:
        with linear_time(piece):
            read_seeds(f"{start}{long_run(piece)}!", False)
