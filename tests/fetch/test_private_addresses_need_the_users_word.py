"""Only this test's own servers are ever asked for. Other ranges go through the pure function."""

import pytest

from silkline.fetch import curl
from silkline.fetch.protocol import Call
from silkline.rules.addresses import is_private
from support.proxies import HttpProxy
from support.site import ROBOTS, page, plain, redirect

ANY = ("--scope", "any")


@pytest.fixture
def inner(make_site):
    return make_site(fallback=page(), address="127.0.0.2")


def test_no_spelling_of_a_link_or_redirect_reaches_an_unnamed_host(site, inner, cli):
    spellings = ["127.0.0.2", "2130706434", "0x7f.2", "0177.0.0.2", "[::ffff:127.0.0.2]"]
    links = [inner.url(f"/{n}", host=host) for n, host in enumerate(spellings)]
    links += [site.url("/named", host=host) for host in ("a.localhost", "localhost.")]
    site.routes = {
        "/": page(*links, "/redirect", "/refresh"),
        "/redirect": redirect(inner.url("/redirected")),
        "/refresh": f'<meta http-equiv=refresh content="0;{inner.url("/refreshed")}">',
        ROBOTS: redirect(inner.url(ROBOTS)),
    }
    result = cli.crawl(site.url(), *ANY)
    assert inner.count() == site.count("/named") == 0
    assert [line["kind"] for line in cli.skipped()] == ["private"] * (len(links) + 2)
    assert "private addresses" in result.stderr


@pytest.mark.parametrize("word", ["flag", "seed", "file"])
def test_the_users_word_opens_the_way(site, inner, cli, word):
    site.routes["/"] = page(inner.url("/linked"))
    (cli.directory / "seeds.txt").write_text(inner.url())
    how = {"flag": ["--allow-private"], "seed": [inner.url()], "file": ["--seeds", "seeds.txt"]}
    cli.crawl(site.url(), *how[word], *ANY)
    assert inner.count("/linked") == 1


def test_ignoring_robots_txt_does_not_open_the_way(site, inner, cli):
    site.routes["/"] = page(inner.url())
    cli.crawl(site.url(), "--ignore-robots", *ANY)
    assert inner.count() == 0


def test_behind_a_proxy_a_literal_address_is_still_refused(site, inner, cli):
    site.routes["/"] = page(inner.url())
    with HttpProxy() as proxy:
        cli.crawl(site.url(), "--proxy", proxy.url(), *ANY)
    assert set(proxy.asked) == {("127.0.0.1", site.port)}
    assert [line["kind"] for line in cli.skipped()] == ["private"]


@pytest.fixture
async def fetch(monkeypatch):
    """A fetcher to which `*.localhost` looks like any name, so only its address can betray it."""
    monkeypatch.setattr(curl, "is_private", lambda host: "local" not in host and is_private(host))
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    fetcher = curl.CurlFetcher(1)
    yield lambda url, guarded: fetcher.fetch(
        Call(url=url, timeout=30, max_size=1000, public_only=guarded)
    )
    await fetcher.close()


async def test_a_name_is_judged_by_its_address_even_on_an_open_connection(site, fetch):
    site.fallback, url = plain("hello"), site.url(host="shop.localhost")
    assert (await fetch(url, True)).kind == "private"
    assert (await fetch(url, False)).status == 200
    assert (await fetch(url, True)).kind == "private"
    assert site.count() == 1


async def test_only_a_proxy_that_is_in_use_may_be_private(site, fetch, monkeypatch):
    site.fallback, url = plain("hello"), site.url("/%c3", host="shop.localhost")
    monkeypatch.setenv("https_proxy", site.url())
    assert (await fetch(url, True)).kind == "private"
    monkeypatch.setenv("http_proxy", site.url())
    monkeypatch.setenv("no_proxy", "other.localhost, .shop.localhost")
    assert (await fetch(url, True)).kind == "private"
    monkeypatch.delenv("no_proxy")
    with HttpProxy() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url())
        assert (await fetch(url, True)).status == 200
    assert site.count() == 1


def test_the_ranges_are_told_apart():
    private = """0.0.0.0 10.0.0.1 100.64.0.1 127.255.0.1 169.254.0.1 172.16.0.1 172.31.255.255
        192.0.0.8 192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: [::1] fc00::1
        fd12::1 fe80::1%eth0 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1
        2002:a00:1:: localhost a.b.localhost"""
    public = """9.255.255.255 11.0.0.0 100.128.0.0 172.15.255.255 172.32.0.0 192.169.0.0
        [2600::1] ::ffff:11.0.0.1 64:ff9b::b00:1 2002:b00:1:: notlocalhost localhost.example"""
    assert [host for host in private.split() if not is_private(host)] == []
    assert [host for host in public.split() if is_private(host)] == []
