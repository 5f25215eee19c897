"""Redirects lead where they lead in a browser, and never where the crawl may not go."""

from support.site import ROBOTS, Reply, page, plain, redirect


def test_sloppy_redirects_are_followed(site, cli):
    def wants_a_cookie(hit):
        again = Reply(302, {"Location": "/cookie", "Set-Cookie": "seen=1"})
        return page() if hit.headers["Cookie"] else again

    moves = {
        "/utf8": redirect("/café"),
        "/latin1": b"HTTP/1.1 301 Moved\r\nLocation: /th\xe9\r\n\r\n",
        "/spaces": redirect("  /a b#part ", 303),
        "/dir/relative": redirect("..\\up?x=1", 307),
        "/schemeless": redirect(site.url("/bare").removeprefix("http:"), 308),
        "/gzip": Reply(302, {"Location": "/unzipped", "Content-Encoding": "gzip"}, "Moved here"),
        "/short": b"HTTP/1.1 302 Found\r\nLocation: /whole\r\nContent-Length: 99\r\n\r\nMov",
        "/twice": redirect(["/once", "/once"]),
        "/cookie": wants_a_cookie,
    }
    site.routes, site.fallback = moves | {"/": page(*moves)}, page()
    cli.crawl(site.url(), "--retries", 0)
    ends = ["/caf%C3%A9", "/th%E9", "/a%20b", "/up?x=1", "/bare", "/unzipped", "/whole", "/once"]
    assert cli.paths() == sorted(["/", "/cookie", *ends])


def test_a_redirect_that_leads_nowhere_has_its_reason(site, make_site, cli):
    outside = make_site(address="127.0.0.2")
    moves = {
        "/self": (redirect("/self"), "redirect_loop"),
        "/ping": (redirect("/pong"), "redirect_loop"),
        "/bad": (redirect("http://[oops"), "protocol"),
        "/none": (Reply(302), "http"),
        "/out": (redirect(outside.url()), "scope"),
        "/ftp": (redirect(f"ftp://127.0.0.2:{outside.port}/"), "scope"),
        "/file": (redirect((cli.directory / "secret.html").as_uri()), "scope"),
        "/door": (redirect("/shut"), "robots"),
    }
    site.routes = {path: route for path, (route, _) in moves.items()}
    site.routes |= {"/": page(*moves), "/pong": redirect("/ping")}
    site.routes[ROBOTS] = plain("User-agent: *\nDisallow: /shut")
    cli.crawl(site.url(), "--allow-private", exits=1)
    kinds = [line["kind"] for line in cli.failures() + cli.skipped()]
    assert sorted(kinds) == sorted(kind for _, kind in moves.values())
    assert site.count("/shut") == outside.count() == 0


def test_twenty_hops_are_followed_and_no_more(site, cli):
    for name, hops in ("a", 20), ("b", 21):
        site.routes |= {f"/{name}{n}": redirect(f"/{name}{n + 1}") for n in range(hops)}
    site.routes["/"], site.fallback = page("/a0", "/b0"), page()
    cli.crawl(site.url(), exits=1)
    assert cli.paths() == ["/", "/a20"]
    assert [failure["kind"] for failure in cli.failures()] == ["redirect_loop"]


def test_credentials_and_headers_stay_with_their_origin(site, make_site, cli):
    others = [make_site(fallback=page(), address=each) for each in ("127.0.0.1", "127.0.0.2")]
    site.routes = {f"/{n}": redirect(other.url("/there")) for n, other in enumerate(others)}
    site.routes |= {"/": page("/0", "/1"), ROBOTS: redirect(others[1].url("/rules"))}
    secrets = ["--auth", "me:pw", "-H", "X-Key: k", "-H", "Cookie: a=b"]
    cli.crawl(site.url(), "--scope", "any", "--allow-private", *secrets)
    names = ("Authorization", "X-Key", "Cookie")
    assert all(hit.headers[name] for hit in site.hits() for name in names)
    for other in others:
        assert other.count("/there") == 1
        assert not any(hit.headers[name] for hit in other.hits() for name in names)
