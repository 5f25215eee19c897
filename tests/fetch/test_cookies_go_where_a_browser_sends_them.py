"""Cookies, by RFC 6265."""

from support.site import Reply, page


def sets(cookies, *links):
    return Reply(headers={"Set-Cookie": cookies}, body=page(*links))


def sent(site, path):
    [hit] = site.hits(path)
    return set(filter(None, (hit.headers["Cookie"] or "").split("; ")))


def test_cookies_keep_to_their_path_and_their_time(site, silkline):
    first = ["all=1", "dir=1; Path=/dir", "hidden=1; HttpOnly", "old=1; Max-Age=0", "gone=1"]
    first += ["past=1; Expires=Thu, 01 Jan 1970 00:00:01 GMT", 'odd="a b"; Expires=soon']
    site.routes = {
        "/": sets(first, "/dir/a"),
        "/dir/a": sets(["all=2; Path=/", "gone=; Path=/; Max-Age=0", "own=1"], "/dir/b", "/dirt"),
    }
    site.fallback = page()
    silkline.crawl(site.url())
    always = {"hidden=1", 'odd="a b"'}
    assert sent(site, "/dir/a") == always | {"all=1", "dir=1", "gone=1"}
    assert sent(site, "/dir/b") == always | {"all=2", "dir=1", "own=1"}
    assert sent(site, "/dirt") == always | {"all=2"}


def test_cookies_keep_to_their_domain(site, silkline):
    hosts = {"/same": "a.shop", "/below": "x.a.shop", "/sibling": "b.shop", "/other": "other"}
    links = [site.url(path, host=f"{host}.localhost") for path, host in hosts.items()]
    cookies = ["host=1", "wide=1; Domain=.SHOP.localhost", "foreign=1; Domain=other.localhost"]
    site.routes["/"] = sets([*cookies, "suffix=1; Domain=localhost"], *links)
    site.fallback = page()
    silkline.crawl(site.url(host="a.shop.localhost"), "--scope", "any", "--allow-private")
    assert [sent(site, path) for path in hosts] == [
        {"host=1", "wide=1"},
        {"wide=1"},
        {"wide=1"},
        set(),
    ]
