import socket
from contextlib import closing

import pytest
from warcio.archiveiterator import ArchiveIterator

from silkline import Fetch, Site
from silkline.fetch.browser import program
from support.apps import PROSE, app, data, script
from support.proxies import HttpProxy
from support.site import Reply, in_turn, page, peak_concurrency, plain, redirect

EVERY_WAY = """
const add = (html) => document.body.insertAdjacentHTML("beforeend", html);
const tag = (given) => document.body.append(Object.assign(document.createElement("script"), given));
const tries = (...ways) => ways.forEach(async (way) => { try { await way() } catch {} });
const blob = (code) => URL.createObjectURL(new Blob([code], {type: "text/javascript"}));
for (const url of TARGETS) {
  add(`<img src="${url}"><iframe src="${url}"></iframe><video src="${url}"></video>
    <object data="${url}"></object><embed src="${url}"><link rel=stylesheet href="${url}">
    <style>@import "${url}"; @font-face {font-family: f; src: url(${url})}
      body {font-family: f; background: url(${url})}</style>
    <iframe srcdoc="<script>fetch('${url}')<\\/script>"></iframe>
    <form target=_blank method=post action="${url}"></form><a ping="${url}" href="#x"></a>`);
  for (const rel of ["preconnect", "prefetch", "prerender", "modulepreload", "manifest", "icon"])
    add(`<link rel=${rel} href="${url}">`);
  const rules = JSON.stringify({prefetch: [{urls: [url]}], prerender: [{urls: [url]}]});
  tries(
    () => fetch(url, {mode: "no-cors"}),
    () => fetch(url, {method: "PUT", keepalive: true}),
    () => fetch(`/bounce?${url}`),
    () => import(url),
    () => tag({src: url}),
    () => tag({type: "speculationrules", text: rules}),
    () => navigator.sendBeacon(url, "x"),
    () => new EventSource(url),
    () => new WebSocket(url.replace("http", "ws")),
    () => new WebTransport(`https://127.0.0.1:${UDP}/`).ready,
    () => new Worker(blob(`fetch("${url}"); new WebSocket("${url.replace("http", "ws")}")`)),
    () => new SharedWorker(blob(`fetch("${url}")`)),
    () => navigator.serviceWorker.register(url),
    () => open(url),
    () => [...document.forms].at(-1).submit(),
    () => [...document.links].at(-1).click(),
    () => addEventListener("pagehide", () => navigator.sendBeacon(url)),
  );
}
tries(() => navigator.serviceWorker.register("/service.js"), async () => {
  const peer = new RTCPeerConnection({iceServers: [
    {urls: `stun:127.0.0.1:${UDP}`},
    {urls: `turn:${new URL(TARGETS[0]).host}?transport=tcp`, username: "a", credential: "b"},
  ]});
  peer.createDataChannel("");
  await peer.setLocalDescription();
});
await sleep(700);
show("Tried");
"""


@pytest.mark.parametrize("is_sealed", [True, False], ids=["sealed", "control"])
def test_a_page_that_tries_every_way_out_reaches_nothing(
    site, crawled, tmp_path, monkeypatch, is_sealed
):
    """The control shows that the page does get out of a browser that only intercepts."""
    features = (*program.UNWANTED_FEATURES, "LocalNetworkAccessChecks")  # or it passes falsely
    monkeypatch.setattr(program, "UNWANTED_FEATURES", features)
    if not is_sealed:
        # It may still not look up any name, and so cannot call home.
        rule = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*"
        monkeypatch.setattr(program, "NO_NETWORK", (rule, "--no-proxy-server"))
    with (
        socket.create_server(("127.0.0.1", 0)) as beside,
        socket.create_server(("127.0.0.2", 0)) as elsewhere,
        closing(socket.socket(type=socket.SOCK_DGRAM)) as udp,
    ):
        udp.bind(("127.0.0.1", 0))
        others = ["http://{}:{}/".format(*each.getsockname()) for each in (beside, elsewhere)]
        targets = [*others, site.url("/secret.js")]
        code = f"const TARGETS = {targets}, UDP = {udp.getsockname()[1]}; {EVERY_WAY}"
        site.routes = {
            "/robots.txt": plain("User-agent: *\nDisallow: /secret"),
            "/": app(code, PROSE + '<a href="/0">a</a><a href="/1">b</a><a href="/2">c</a>'),
            "/service.js": script(f"for (const url of {targets}) fetch(url)"),
            **{f"/{n}": app(f"location = '{url}'") for n, url in enumerate(targets)},
        }
        site.fallback = lambda hit: redirect(hit.path.partition("?")[2])
        # With an archive, pictures and frames are fetched too.
        result = crawled(Site(site.url()), render="always", warc=tmp_path / "warc", max_calls=500)
        reached = [_was_reached(each) for each in (beside, elsewhere, udp)]
    assert "Tried" in result.text("/")
    assert reached == [not is_sealed] * 3
    assert bool(site.count("/secret.js")) is not is_sealed
    assert [result.skipped[path]["kind"] for path in ("/0", "/1", "/secret.js")] == [
        *("scope", "scope", "robots")
    ]


def _was_reached(server):
    server.setblocking(False)
    try:
        server.recv(1) if server.type == socket.SOCK_DGRAM else server.accept()[0].close()
    except BlockingIOError:
        return False
    return True


def test_calls_have_the_crawls_name_proxy_credentials_and_archive(
    site, make_site, crawled, tmp_path
):
    allowed = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "*"}
    api = make_site({"/robots.txt": plain("User-agent: *\nDisallow: /no")})
    api.fallback = data("b", headers=allowed)
    code = f"""fetch("{api.url("/no")}").catch(() => {{}});
        show(await get("/a.json") + await get("{api.url("/b")}", {{headers: {{"X-App": "1"}}}}))"""
    shared = '<script src="/app.js"></script><script src="/own.js"></script><img src="/a.png">'
    site.routes = {
        **dict.fromkeys(["/", "/1", "/2"], app(code, f"{PROSE}{page('/1', '/2')}", shared)),
        "/a.json": data("a", headers={"Set-Cookie": "seen=1"}),
        "/app.js": script("", **{"Cache-Control": "max-age=0", "ETag": "a"}),
        "/own.js": script("", **{"Cache-Control": "no-store"}),
    }
    with HttpProxy() as proxy:
        options = {"auth": "ann:secret", "proxy": proxy.url(), "warc": tmp_path / "warc"}
        result = crawled(Site(site.url()), render="always", allow_private=True, **options)
    assert all("ab" in result.text(path) for path in ("/", "/1", "/2"))
    hits = site.hits() + api.hits()
    assert len(proxy.asked) == len(hits)
    assert {hit.headers["User-Agent"].partition("/")[0] for hit in hits} == {"silkline"}
    assert all(hit.headers["Authorization"] for hit in site.hits())
    assert not any(hit.headers["Authorization"] for hit in api.hits())
    assert site.hits("/1")[0].headers["Cookie"] == "seen=1"
    assert [site.count(path) for path in ("/app.js", "/own.js", "/a.json")] == [1, 3, 3]
    assert (api.count("/robots.txt"), api.count("/no")) == (1, 0)
    (archive,) = (tmp_path / "warc").glob("*.warc.gz")
    with archive.open("rb") as file:
        kept = {
            record.rec_headers.get_header("WARC-Target-URI") for record in ArchiveIterator(file)
        }
    assert kept >= {site.url("/a.png"), site.url("/app.js"), site.url("/a.json"), api.url("/b")}


def test_calls_go_a_few_at_a_time_under_a_cap_and_heed_a_pause(site, crawled):
    site.routes = {
        "/many": app("await Promise.all([...Array(99).keys()].map((n) => get(`/n/${n}`)))", PROSE),
        "/limited": app('show(await get("/busy"))'),
        "/steady": app("for (let n = 0; n < 12; n++) await get(`/s/${n}`); show('Steady')"),
        "/busy": in_turn(Reply(429, {"Retry-After": "1"}, delay=0.2), data("Patient")),
    }
    site.fallback = data(1, delay=0.05)
    spider = Fetch(*map(site.url, ["/many", "/limited", "/steady"]), fields="url,text")
    result = crawled(spider, render="always", max_calls=20)
    assert (result.text("/limited"), result.text("/steady")) == ("Patient", "Steady")
    assert "past --max-calls (20)" in result.failed["/many"]["message"]
    many = [hit for hit in site.hits() if hit.path.startswith("/n/")]
    assert (len(many), peak_concurrency(many)) == (20, 3)
    refused = site.hits("/busy")[0].end
    assert not [hit.path for hit in site.hits() if refused + 0.5 < hit.start < refused + 1]
    assert site.count("/limited") == 1
