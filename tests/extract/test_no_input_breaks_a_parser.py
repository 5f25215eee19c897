"""Seeded properties of URL handling, and a short fuzz of what reads a site's bytes."""

import contextlib
import gzip
import html
import random

import pytest

from silkline import Response, Settings
from silkline.errors import PageLimitError
from silkline.extract import document, links
from silkline.fetch.curl import CurlFetcher
from silkline.fetch.gunzip import gunzip
from silkline.fetch.protocol import Call, Fault
from silkline.rules import redirects, urls
from silkline.rules.directives import directives
from silkline.rules.headers import Headers
from silkline.rules.traps import Trail, Traps

BASES = ["http://shop.localhost/", "https://shop.localhost:8443/a/b;c?d=/e/", "http://[::1]/a//b/"]
URL = [
    *"/ / // \\ . .. ? & = # : @ ; % %2e %2F %41 %c3 [ ] a B 0 é 💩 , http: https://".split(),  # noqa: SIM905
    *["x.localhost", ":80", " ", "\t", "\n", "utm_source=", "id=", "2026-05", "year=", "/cal/"],
]
MARKUP = [
    *["<a href=", "<area href=", "<base href=", "<iframe src=", "<frame src=", "<a xlink:href="],
    *["<meta content=", " name=robots", " http-equiv=refresh", "0;url=", ">", ">", ">", '"', "'"],
    *["<svg>", "<math>", "<noscript>", "<table>", "<template>", "<frameset>", "<select>", "<!--"],
    *["<b>", "</b>", "<p>", "</a>", "<script>", "\0", "&#xD800;", "&#0;", "<", "İ", *URL],
]
HEADERS = [
    *["\r\n", "\r\n", "\r\nA:", "\r\n ", "\n", ":", " ", ",", ";", "=", "\xff", "\xb2", "\t", "1"],
    *["\r\nContent-Length:", "\r\nContent-Type:", "\r\nContent-Encoding:", "gzip", "\r\nLocation:"],
    *["\r\nSet-Cookie:", "\r\nTransfer-Encoding: chunked", "\r\nHTTP/1.1 ", "Domain", "\0"],
]


@pytest.fixture
def chance():
    return random.Random(20)


def jumble(chance, pieces, most):
    return "".join(chance.choices(pieces, k=chance.randint(0, most)))


def web_urls(chance, count):
    for _ in range(count):
        with contextlib.suppress(ValueError):
            if urls.is_web(url := urls.resolve(jumble(chance, URL, 9), chance.choice(BASES))):
                yield urls.split_credentials(url)[0]


def test_a_resolved_url_is_settled_and_comes_apart_cleanly(chance):
    for url in web_urls(chance, 5000):
        assert url.isascii()
        assert not set(url) & set(" \t\r\n#")
        assert urls.resolve(url) == redirects.target(url, BASES[0]) == url
        assert urls.origin_of(url) + urls.path_of(url) == url
        assert urls.host_of(url) in urls.origin_of(url)


def test_only_a_parameter_that_matters_makes_a_url_new(chance):
    for url in web_urls(chance, 3000):
        start = url + ("&" if "?" in url else "?")
        assert urls.canonical(start + "utm_medium=x") == urls.canonical(url)
        assert urls.canonical(start + "x=1&y=2") == urls.canonical(start + "y=2&x=1")
        assert urls.canonical(start + "x=1") != urls.canonical(start + "x=2")


def test_a_link_on_a_page_resolves_as_it_does_alone(chance):
    for _ in range(5000):
        href, base, expected = jumble(chance, URL, 6), chance.choice(BASES), []
        with contextlib.suppress(ValueError):
            url = urls.resolve(href, base)
            expected = [urls.split_credentials(url)[0]] if urls.is_web(url) else []
        tree = document.parse(f'<a href="{html.escape(href)}">')
        assert links.find_links(tree, base, "utf-8", None).urls == expected, (href, base)


def test_any_markup_gives_web_links(chance):
    for _ in range(3000):
        charset = chance.choice(["utf-8", "cp1251", "shift_jis", "iso-2022-jp", "utf-16"])
        headers = {"Content-Type": f"text/html;charset={charset}"}
        headers["Refresh"] = "0;" + jumble(chance, URL, 4)
        body = jumble(chance, MARKUP, 30).encode()
        response = Response(chance.choice(BASES), body, headers=Headers(headers.items()))
        assert all(map(urls.is_web, [*response.links(), response.base_url]))
        directives(response.metas, [], "silkline")


def test_any_long_markup_is_parsed_or_refused(chance):
    for _ in range(25):
        with contextlib.suppress(PageLimitError):
            document.parse(("<i>" + jumble(chance, MARKUP, 5)) * 10_500)


def test_a_directive_needs_its_word(chance):
    words = ["noindex", "none", "silkline", "bot", "max-snippet", ":", ",", " ", ";", "*", "\xff"]
    for _ in range(3000):
        text = jumble(chance, words, 8)
        said = directives([("robots", text)], [text], "silkline")
        assert "noindex" not in said or "noindex" in text or "none" in text


def test_any_links_get_a_verdict_each(chance):
    traps, trail, found = Traps(Settings(), 2026), Trail(), list(web_urls(chance, 3000))
    for url in found:
        near = [*chance.sample(found, chance.randint(0, 2)), url + chance.choice(URL)]
        verdicts = traps.judge(url, trail, near)
        assert len(verdicts) == len(near)
        trail = Trail() if isinstance(verdicts[-1], str) else verdicts[-1].trail


def test_gzip_is_read_whole_or_not_at_all(chance):
    for _ in range(100):
        plain = chance.randbytes(chance.randint(1, 40_000))
        packed = gzip.compress(plain, 1)
        assert gunzip(packed * 2 + b"\n", 10**6) == plain * 2
        assert gunzip(packed[: chance.randrange(2, len(packed))], 10**6) is None
        assert gunzip(packed * 2, len(plain)) == plain + plain[:1]


async def test_any_headers_give_a_reply_or_a_reason(chance, site, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    fetcher = CurlFetcher(1)
    for _ in range(400):
        head = f"HTTP/1.1 200 OK\r\nConnection: close\r\nB:{jumble(chance, HEADERS, 10)}"
        site.fallback = head.encode("latin-1") + b"\r\n\r\n<p>"
        result = await fetcher.fetch(Call(url=site.url(), timeout=30, max_size=1000))
        assert result.message if isinstance(result, Fault) else result.status == 200, head
    await fetcher.close()
