import time

from silkline import Check, Site
from support.apps import PROSE, app, data, script
from support.site import Reply, in_turn, page, plain, redirect


def needing(url, body=""):
    return app(f'show("<h1>Kettle</h1>"); show(await get("{url}"))', body)


def test_a_page_whose_script_or_data_fails_is_retried_or_listed(site, make_site, crawled):
    other, dead = make_site(address="127.0.0.2"), make_site(address="127.0.0.3")
    other.routes = {"/down": Reply(500), "/closed": data("No CORS")}
    dead.down()
    tracker = f'<script src="{dead.url("/t.js")}"></script>'
    spoilt = {
        "/error": (needing("/500", PROSE), "render", "its data call {}/500 got HTTP 500"),
        "/cut": (needing("/half"), "render", "its data call {}/half failed"),
        "/large": (needing("/big", PROSE), "render", "larger than --max-size"),
        "/barred": (needing("/private"), "render", "forbidden by robots.txt"),
        "/no-script": (app("", head='<script src="/404.js"></script>'), "render", "404.js got"),
        "/html-script": (app("", head='<script src="/"></script>'), "render", "a page of HTML"),
        "/outside": (needing(other.url("/down")), "render", "/down got HTTP 500"),
        "/cors": (needing(other.url("/closed")), "render", "blocked by the browser (CORS)"),
        "/socket": (app("new WebSocket(`ws://${location.host}`)"), "render", "is a WebSocket"),
        "/throws": (app("missing()"), "render", "its script threw: missing is not defined"),
        "/rejects": (app("throw {message: {code: 5}}"), "render", 'threw: {{"code":5}}'),
        "/graph": (needing("/errors"), "render", "answered with errors and no data"),
        "/item/7": (needing("/api/7.json?token=abc"), "http", "{}/api/7.json got HTTP 404"),
    }
    sound = {
        "/mends": needing("/flaky"),
        "/tries-again": app('show(await get("/once").catch(() => get("/once")))'),
        "/tracked": app('show("Fine")', head=tracker),
        "/guest": app('await fetch("/me"); show(await get("/fine"))'),
        "/streams": app('new EventSource("/never"); show("Fine")'),
        "/skips": app('fetch("/500?skipped").catch(() => {}); show("Fine")'),
        "/hides": app('show("Fine")', "<style>i {display: none}</style><i>Error: it failed</i>"),
        "/moved": needing("/old"),
    }
    site.routes = {path: each[0] for path, each in spoilt.items()} | sound
    site.routes |= {
        "/": page(*site.routes, "/partly"),
        "/robots.txt": plain("User-agent: *\nDisallow: /private"),
        "/500": Reply(500),
        "/half": b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{",
        "/big": data("x" * 30_000),
        "/flaky": in_turn(Reply(502), data("Fine")),
        "/once": in_turn(Reply(500), data("Fine")),
        "/errors": data({"errors": [{"message": "No"}], "data": None}),
        "/partly": app('fetch("/private?key=1")', PROSE + "<h2>More</h2><div id=more></div>"),
        "/me": Reply(401),
        "/old": redirect("/fine"),
        "/fine": data("Fine"),
    }
    options = {"allow_private": True, "max_size": "20kB", "retries": 1, "skip_calls": "skipped$"}
    result = crawled(Site(site.url()), render="auto", ignore_walls=True, **options)
    assert {path: result.text(path) for path in sound} == dict.fromkeys(sound, "Fine")
    assert result.items.keys() == {"/", "/partly", *sound}
    assert result.calls["/private"]["referrer"] == site.url("/partly")
    assert site.count("/never") == site.count("/500?skipped") == 0
    for path, (_, kind, message) in spoilt.items():
        assert result.failed[path]["kind"] == kind
        assert message.format(site.url("")) in result.failed[path]["message"]
    assert "abc" not in result.failed["/item/7"]["message"]
    assert [site.count(path) for path in ("/error", "/barred", "/tries-again")] == [2, 1, 1]
    assert not result.report.healthy


def test_an_outage_of_the_api_is_waited_out(site, crawled):
    paths, down_at = [f"/{n}" for n in range(9)], []

    def api(hit):
        if site.count("/api") > 2:
            down_at.append(hit.start)
        is_down = down_at and not (site.probes() and time.monotonic() > down_at[0] + 1)
        return Reply(500) if is_down else data(f"Answer {'abcdefghij'[site.count('/api') % 10]}")

    site.routes = {"/": app(f"await get('/api'); show(`{page(*paths)}`)"), "/api": api}
    site.fallback = lambda hit: Reply(404) if "robots" in hit.path else needing("/api")
    result = crawled(Site(site.url()), render="auto", per_host=2, retries=5)
    assert result.items.keys() == {"/", *paths}
    assert site.probes()


def test_check_finds_a_route_that_leads_nowhere(site, crawled):
    code = 'show(await (await fetch(`/${location.hash.slice(2) || "home"}.txt`)).text())'
    site.routes = {
        "/": app("", head='<script src="/app.js" defer></script>'),
        "/app.js": script(f"(async () => {code})()"),
        "/home.txt": plain('<a href="#/guide">a</a> <a href="#/gone">b</a>'),
        "/guide.txt": plain("A guide"),
    }
    (broken,) = crawled(Check(site.url()), render="auto").items.values()
    assert (broken["url"], broken["status"]) == (site.url("/#/gone"), 404)
    assert broken["linked_from"] == [site.url()]
