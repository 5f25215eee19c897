"""Cookies, by RFC 6265."""

import pytest

from silkline import Request, Spider
from silkline.rules import cookies
from support.site import Reply, page


def sets(given, *links):
    return Reply(headers={"Set-Cookie": given}, body=page(*links))


def sent(site, path):
    [hit] = site.hits(path)
    return set(filter(None, (hit.headers["Cookie"] or "").split("; ")))


def test_cookies_keep_to_their_path_and_their_time(site, cli):
    first = ["all=1", "dir=1; Path=/dir", "hidden=1; HttpOnly", "old=1; Max-Age=0", "gone=1"]
    first += ["past=1; Expires=Thu, 01 Jan 1970 00:00:01 GMT", 'odd="a b"; Expires=soon']
    site.routes = {
        "/": sets(first, "/dir/a"),
        "/dir/a": sets(["all=2; Path=/", "gone=; Path=/; Max-Age=0", "own=1"], "/dir/b", "/dirt"),
    }
    site.fallback = page()
    cli.crawl(site.url())
    always = {"hidden=1", 'odd="a b"'}
    assert sent(site, "/dir/a") == always | {"all=1", "dir=1", "gone=1"}
    assert sent(site, "/dir/b") == always | {"all=2", "dir=1", "own=1"}
    assert sent(site, "/dirt") == always | {"all=2"}


def test_cookies_keep_to_their_domain(site, cli):
    hosts = {"/same": "a.shop", "/below": "x.a.shop", "/sibling": "b.shop", "/other": "other"}
    links = [site.url(path, host=f"{host}.localhost") for path, host in hosts.items()]
    given = ["host=1", "wide=1; Domain=.SHOP.localhost", "foreign=1; Domain=other.localhost"]
    site.routes["/"] = sets([*given, "suffix=1; Domain=localhost"], *links)
    site.fallback = page()
    cli.crawl(site.url(host="a.shop.localhost"), "--scope", "any", "--allow-private")
    assert [sent(site, path) for path in hosts] == [
        {"host=1", "wide=1"},
        {"wide=1"},
        {"wide=1"},
        set(),
    ]


@pytest.mark.parametrize("host", ["shop.test", "www.Shop.test:8080"])
def test_cookies_are_kept_under_a_host_header(site, cli, host):
    site.routes = {"/": sets(["own=1", "wide=1; Domain=shop.test"], "/next"), "/next": page()}
    cli.crawl(site.url(), "-H", f"Host: {host}")
    assert sent(site, "/next") == {"own=1", "wide=1"}


def test_a_requests_own_host_header_chooses_its_cookies(site, run):
    class Hosts(Spider):
        def start(self):
            yield Request(site.url(), headers={"host": "shop.test"}, cookies={"given": "1"})

        def parse(self, response):
            yield {"url": response.url}
            for name in "shop", "other":
                yield Request(site.url(f"/{name}"), headers={"Host": f"{name}.test"})

    site.routes, site.fallback = {"/": sets(["own=1"])}, page()
    run(Hosts)
    assert [sent(site, path) for path in ("/", "/shop", "/other")] == [
        {"given=1"},
        {"given=1", "own=1"},
        set(),
    ]


def test_a_new_name_on_each_page_evicts_the_oldest_from_the_store_too(site, silkline, cli, state):
    site.routes = {f"/{n}": sets([f"c{n}=1"], f"/{n + 1}") for n in range(200)} | {"/200": page()}
    cli.crawl(site.url("/0"), "--state", state, "--max-pages", 200, exits=None)
    silkline.crawl(site.url("/0"), "--state", state)
    assert sent(site, "/199") == {f"c{n}=1" for n in range(49, 199)}
    assert sent(site, "/200") == {f"c{n}=1" for n in range(50, 200)}


def test_a_full_jar_gives_up_the_domain_that_was_longest_unused(monkeypatch):
    monkeypatch.setattr(cookies, "MAX_IN_JAR", 10)
    monkeypatch.setattr(cookies, "MAX_IN_ALL", 15)
    jars = cookies.Jars()

    def add(host, jar="", value="1"):
        lines = cookies.lines([{"name": "a", "value": value}], host)
        jars.update(cookies.changes([], lines, jar))

    def has(host, jar=""):
        return bool(jars.for_request(f"http://{host}/", {}, jar))

    add("login.test")
    for number in range(30):
        add(f"{number}.test")
        assert has("login.test")
    assert [n for n in range(30) if has(f"{n}.test")] == list(range(21, 30))
    assert len(jars.take_evicted()) == 21
    for number in range(30):
        add("a.test", f"jar {number}")
    assert [n for n in range(30) if has("a.test", f"jar {n}")] == list(range(15, 30))
    add("large.test", value="x" * cookies.MAX_LINE)
    assert not has("large.test")
