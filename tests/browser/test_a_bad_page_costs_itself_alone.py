import os
import signal
from pathlib import Path

from silkline import Fetch, Request
from support.apps import app, data
from support.command import OUTPUT
from support.fleets import has_ended
from support.site import Gate, in_turn, page
from support.waiting import wait_until

LEFT = """const bases = await indexedDB.databases(), kept = await caches.keys();
show([localStorage.length, sessionStorage.length, name.length, bases.length, kept.length,
  history.length < 3 ? 0 : 1, document.referrer.length].join(""));
const litter = () => (localStorage.a = sessionStorage.a = name = "a");
litter(); addEventListener("pagehide", litter); history.pushState(0, "", "?");
await caches.open("a"); indexedDB.open("a")"""


def descendants(pid):
    found = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in listing.read_text().split():
            found += [int(child), *descendants(child)]
    return found


def test_loops_and_bombs_are_listed_and_the_next_page_is_whole(site, crawled):
    bad = {
        "/loop": ("show('Half'); for (;;);", "did not settle within --timeout"),
        "/alerts": ("for (;;) alert(1)", "did not settle within --timeout"),
        "/hangs": ("show(await get('/never'))", "/never got no whole reply within --timeout"),
        "/bomb": ("const all = []; for (;;) all.push(Array(1e7).fill(1.5))", "its tab crashed"),
        "/huge": ("show('x'.repeat(2e6))", "larger than --max-size"),
        "/blank": ("location = 'about:blank'", "which is not a web page"),
    }
    site.routes = {path: app(code) for path, (code, _) in bad.items()}
    site.routes["/clings"] = app("show('Fine'); onpagehide = () => { for (;;); }")
    site.routes["/buffers"] = app(
        "try { [1, 2, 3].map(() => new ArrayBuffer(1e9)) } catch { show('Fine') }"
    )
    good = ["/clings", "/buffers", *(f"/good/{n}" for n in range(3))]
    site.fallback = app("show('Fine')")
    site.routes["/never"] = never = Gate("")

    class Impatient(Fetch):
        def requests_for(self, seed):
            is_endless = seed.endswith(("/loop", "/alerts", "/hangs"))
            yield Request(seed, timeout=2 if is_endless else 60)

    # The bomb goes last, as it would hold up the pages that are timed.
    spider = Impatient(*map(site.url, sorted([*bad, *good], key="/bomb".__eq__)), fields="url,text")
    result = crawled(spider, render="always", retries=0, max_size="1MB", ignore_walls=True)
    never.open()
    assert [result.text(path) for path in good] == ["Fine"] * 5
    for path, (_, message) in bad.items():
        assert message in result.failed[path]["message"]


def test_nothing_of_one_page_reaches_the_next(site, crawled):
    site.fallback = app(LEFT)
    result = crawled(
        Fetch(*map(site.url, ["/a", "/b", "/c"]), fields="url,text"), render="always", tabs=1
    )
    assert [item["text"] for item in result.items.values()] == ["0000000"] * 3


def test_kills_of_the_browser_and_of_workers_lose_no_page_and_leave_no_browser(
    site, silkline, server, browser, tmp_path
):
    paths = [f"/{n}" for n in range(8)]
    gates = [Gate(data("Shown")) for _ in range(3)]
    site.routes = {"/": page(*paths), "/api": in_turn(*gates, data("Shown"))}
    site.fallback = lambda hit: app(f"show('{hit.path} ' + await get('/api'))")
    (temporary := tmp_path / "tmp").mkdir()
    silkline.environment["TMPDIR"] = str(temporary)
    command = site.url(), "--render", "auto", "--tabs", "1", "--retries", "0", "--state", server.url

    running = silkline.start_crawl(*command)
    site.wait_for(1, "/api")
    for pid in descendants(running.process.pid)[1:]:
        os.kill(pid, signal.SIGKILL)
    for calls in 2, 3:
        site.wait_for(calls, "/api")
        processes = descendants(running.process.pid)
        running.kill()
        wait_until(lambda: all(map(has_ended, processes)), "the browser to end")  # noqa: B023
        assert processes
        running = silkline.start_crawl(*command)
    for worker in silkline.start_crawl(*command), running:
        worker.wait()
    for gate in gates:
        gate.open()
    texts = sorted(item["text"] for item in silkline.items(OUTPUT) if item["depth"])
    assert texts == [f"{path} Shown" for path in paths]
    assert not list(temporary.glob("silkline-browser-*"))
