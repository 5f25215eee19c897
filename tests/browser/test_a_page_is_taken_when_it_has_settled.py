from silkline import Fetch
from support.apps import PROSE, app, data, script
from support.site import Gate, Reply

SEEN = """new IntersectionObserver(([entry]) => entry.isIntersecting && show("Ready"))
    .observe(document.querySelector("#low"))"""
SHADOW = """document.querySelector("#app").attachShadow({mode: "%s"}).innerHTML =
    "<p>Ready</p><a href='/inside'>in</a>" """
PATTERNS = {
    "at-once": 'show("Ready")',
    "slow-call": 'show(await get("/slow.json"))',
    "chain": 'await get("/ready.json?1"); await sleep(150); show(await get("/ready.json?2"))',
    "xhr": """const call = new XMLHttpRequest(); call.open("GET", "/slow.json");
        call.onload = () => show(JSON.parse(call.response)); call.send()""",
    "timer": 'show("Soon"); await sleep(1200); show("Ready")',
    "timers": 'show("Soon"); for (let n = 0; n < 6; n++) await sleep(100); show("Ready")',
    "interval": """show("Soon"); let n = 0;
        const id = setInterval(() => ++n > 4 && (show("Ready"), clearInterval(id)), 120)""",
    "splash": 'show("Loading…"); await sleep(2300); show("Ready")',
    "frames": 'requestAnimationFrame(() => requestAnimationFrame(() => show("Ready")))',
    "idle": 'requestIdleCallback(() => show("Ready"))',
    "seen": SEEN,
    "import": 'show((await import("/module.js")).default)',
    "worker": 'show("Soon"); new Worker("/worker.js").onmessage = (event) => show(event.data)',
    "open-shadow": SHADOW % "open",
    "closed-shadow": SHADOW % "closed",
    "clock": 'show("Ready"); setInterval(() => document.title = Date.now(), 20)',
    "polling": 'show("Ready"); setInterval(() => get(`/slow.json?_=${Date.now()}`), 250)',
    "job": 'show("Soon"); for (const n of "abc") await get("/slow.json"); show("Ready")',
    "unread-reply": 'fetch("/ready.json"); show("Ready")',
    "dialogs": 'alert("a"); show(confirm("b") && prompt("c") === null ? "Ready" : "No")',
    "post": 'show(await get("/echo", {method: "POST", body: new Uint8Array([255, 0, 128])}))',
    "picture": """document.querySelector("#app").innerHTML =
        `<img src="/a.png" onload="show('Ready')" onerror="show('Broken')">`""",
    "desktop": 'show(innerWidth === 1280 && matchMedia("(width > 1000px)").matches && "Ready")',
}


def test_a_page_needs_no_selector_however_it_gets_its_text(site, crawled):
    low = '<div id="low" style="position: absolute; top: 700px; left: 900px; width: 9px"></div>'
    site.routes = {f"/{name}": app(code, low) for name, code in PATTERNS.items()}
    paths = list(site.routes)
    site.routes |= {
        "/module.js": script('export default "Ready"'),
        "/worker.js": script(
            """fetch("/slow.json").then((reply) => reply.json()).then(postMessage)"""
        ),
        "/echo": lambda hit: data("Ready" if hit.body == b"\xff\0\x80" else "Mangled"),
        "/latin": Reply(
            headers={"Content-Type": "text/html"},
            body=("<meta charset=latin1>" + app('show("Café")')).encode("latin-1"),
        ),
        "/unlabelled": Reply(headers={"Content-Type": "text/html"}, body=app('show("Café")')),
    }
    site.fallback = lambda hit: data("Ready", delay=0.4 * hit.path.startswith("/slow"))
    urls = map(site.url, [*paths, "/latin", "/unlabelled"])
    result = crawled(Fetch(*urls, fields="url,text,links"), render="always", per_host=6, tabs=6)
    texts = {path: (result.text(path) or "").removesuffix("\nin") for path in paths}
    assert texts == dict.fromkeys(paths, "Ready"), result.failed
    assert result.items["/closed-shadow"]["links"] == [site.url("/inside")]
    assert result.text("/latin") == result.text("/unlabelled") == "Café"
    assert site.count("/a.png") == 0


def test_wait_for_outlasts_a_long_timer_and_does_not_wait_for_a_call_that_hangs(site, crawled):
    never, ready = Gate(data("")), "show('<b>Ready</b>')"
    site.routes = {
        "/late": app(f"show('Soon'); await sleep(2300); {ready}", PROSE),
        "/hanging": app(f"fetch('/never'); {ready}"),
        "/served": f"<b>Ready</b>{PROSE}<script>1</script>",
        "/never": never,
    }
    spider = Fetch(*map(site.url, ["/late", "/hanging", "/served"]), fields="url,text", content="b")
    result = crawled(spider, wait_for="b")
    never.open()
    assert [item["text"] for item in result.items.values()] == ["Ready"] * 3
    assert result.report.counters["render/pages"] == 2
