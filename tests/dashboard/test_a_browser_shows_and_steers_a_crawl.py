import re
import time
from contextlib import closing
from itertools import pairwise
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from support.command import Silkline
from support.site import Reply, Site, endless, page
from support.tabs import open_everything, refreshed, submit
from support.waiting import wait_until

MARKUP = "\"'><img src=/planted onerror=window.planted=1><script>window.planted=1</script>"
SPIDER = f"""
from silkline import Spider

class Shop(Spider):
    name = "shop"

    def __init__(self, url):
        self.start_urls = [url]

    def parse(self, response):
        title, text = response.css("title::text").get(), response.css("p::text").get()
        if title == "Broken":
            raise ValueError({MARKUP!r} + "x" * 300)
        url = response.url + "#" + {MARKUP!r} if text else "javascript:window.planted=1"
        yield {{"url": url, "title": title, "text": text or "teapot", {MARKUP!r}: "y" * 300}}
        for link in response.css("a"):
            yield response.follow(link)
"""


@pytest.fixture(scope="module")
def ended(browser, tmp_path_factory, start_dashboard):
    """The dashboard of a finished crawl with markup in all that it kept."""
    routes = {
        "/": page("/kettle", "/broken", "/bare", f"/{'long' * 50}?{MARKUP}", text="Welcome"),
        "/kettle": page(title=MARKUP, text="A copper kettle &lt;img src=/planted&gt; whistles"),
        "/broken": page(title="Broken"),
        "/bare": page(title="Bare"),
    }
    with closing(Silkline(tmp_path_factory.mktemp("ended"))) as silkline:
        (silkline.directory / "shop.py").write_text(SPIDER)
        with closing(Site(routes)) as site:
            options = "-a", f"url={site.url()}", "-o", "shop.sqlite", "--delay", 0
            silkline.run("run", "shop.py", *options, exits=1)
        yield start_dashboard(silkline)


@pytest.fixture
def live(browser, silkline, make_site, start_dashboard):
    """The dashboard of a crawl that never ends, and has one failure that a retry would mend."""
    site = make_site({"/2": Reply(404)}, fallback=endless)
    silkline.start_crawl(site.url(), "--delay", 0.1)
    site.wait_for(4)
    dashboard = start_dashboard(silkline)
    del site.routes["/2"]
    return dashboard


def tab_to(tab, target):
    for _ in range(60):
        tab.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"Tab never reaches {target}")


def test_a_host_that_answers_429_is_seen_paused_and_can_be_slowed(
    tab, silkline, make_site, state, start_dashboard
):
    site = make_site(fallback=endless)
    options = "--state", state, "--workers", 2, "--delay", 0.02, "--retries", 50
    silkline.start_crawl(site.url(), *options)
    site.wait_for(10)
    tab.goto(start_dashboard(silkline, "--state", state).link)
    refreshed(tab, lambda: tab.locator("#workers li").count() == 2)

    # Until the page has shown the pause, each request renews it.
    site.fallback = Reply(429, {"Retry-After": "2"})
    row = tab.get_by_role("row").filter(has_text="127.0.0.1")
    shown = re.compile(r"paused [\d.]+ s it answered 429 with Retry-After 2 s")
    refreshed(tab, lambda: shown.search(row.inner_text()))
    site.fallback = endless

    row.get_by_role("textbox").fill("0.6")
    row.get_by_role("button", name="Set").click()
    expect(tab.get_by_role("status")).to_contain_text("at most one request every 0.6 s")
    steered = time.monotonic()
    refreshed(tab, lambda: "one every 0.6 s steered" in row.inner_text())

    def starts():
        return [hit.start for hit in site.hits() if hit.start > steered][1:]

    wait_until(lambda: len(starts()) >= 5, "requests at the new pace")
    gaps = [later - earlier for earlier, later in pairwise(starts())]
    print("gaps in the server's log:", gaps)
    # A busy server logs a request late, which shortens the gap after it.
    assert sum(gaps) > 0.6 * len(gaps) - 0.3


def test_markup_in_a_title_a_url_and_an_error_stays_text(tab, ended):
    tab.goto(f"{ended.origin}/?q=kettle")
    open_everything(tab)
    expect(tab.locator("#items summary > span:first-child", has_text=MARKUP)).to_have_count(1)
    expect(tab.locator("#items dd", has_text=f"/kettle#{MARKUP}")).to_have_count(1)
    expect(tab.locator("#failures summary", has_text=MARKUP)).to_have_count(1)
    expect(tab.locator("#failures pre")).to_contain_text(MARKUP)
    expect(tab.locator("#filled")).to_contain_text(MARKUP)
    expect(tab.locator(".hits")).to_contain_text("<img src=/planted>")
    assert tab.locator("main img, main script, [onerror]").count() == 0
    assert tab.evaluate("window.planted") is None


def test_search_marks_what_matches_and_links_only_to_the_web(tab, ended):
    tab.goto(ended.origin)
    for query, found, links in (
        ("kettles", "copper kettle", 1),
        ("teapot", "Bare", 0),
        (MARKUP + " zebra", "No page matches", 0),
    ):
        submit(tab, tab.get_by_role("searchbox"), query)
        expect(tab.locator("#search")).to_contain_text(found)
        expect(tab.get_by_role("searchbox")).to_have_value(query)
        expect(tab.locator(".hits a")).to_have_count(links)
        if links:
            expect(tab.locator("mark")).to_have_text("kettle")


def test_nothing_is_loaded_from_outside(tab, ended):
    asked = []
    tab.on("request", lambda request: asked.append(request.url))
    tab.goto(f"{ended.origin}/?q=kettle")
    refreshed(tab, lambda: f"{ended.origin}/" in asked)
    assert {urlsplit(url).netloc for url in asked} == {f"127.0.0.1:{ended.port}"}


def test_a_phone_does_not_scroll_sideways(tab, ended):
    tab.set_viewport_size({"width": 320, "height": 640})
    tab.goto(f"{ended.origin}/?q=kettle")
    open_everything(tab)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 320


def test_the_keyboard_alone_unlocks_pauses_and_retries(tab, live):
    tab.set_viewport_size({"width": 320, "height": 640})
    tab.goto(live.origin)
    expect(tab.get_by_role("button", name="Pause")).to_have_count(0)
    tab_to(tab, tab.get_by_label("token"))
    tab.keyboard.type(live.token + "\n")
    expect(tab.locator("#hold")).to_have_text("Pause")
    tab.wait_for_load_state()
    assert tab.evaluate("document.documentElement.scrollWidth") <= 320

    tab_to(tab, tab.locator("#hold"))
    for label in "Resume", "Pause":
        tab.keyboard.press("Enter")
        expect(tab.get_by_role("button", name=label)).to_be_focused()

    tab_to(tab, tab.locator("#failures summary"))
    tab.keyboard.press("Enter")
    expect(tab.get_by_text("linked from")).to_be_visible()
    tab.keyboard.press("Shift+Tab")
    tab.keyboard.press("Enter")
    expect(tab.locator("#failures")).to_contain_text("Nothing has failed")
    expect(tab.locator("#failures")).to_be_focused()


def test_the_page_keeps_up_without_disturbing_its_reader_and_says_when_it_cannot(tab, live):
    tab.goto(live.link)
    tab.locator("#failures summary").click()
    delay, figures = tab.get_by_role("textbox"), tab.locator(".figures")
    delay.click()
    for key in "1.5":
        tab.keyboard.type(key)
        before = figures.inner_text()
        refreshed(tab, lambda before=before: figures.inner_text() != before)
    expect(delay).to_have_value("1.5")
    expect(delay).to_be_focused()
    expect(tab.get_by_text("linked from")).to_be_visible()

    live.running.kill()
    refreshed(tab, lambda: "out of date" in tab.locator("#offline").inner_text())
