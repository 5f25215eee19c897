import asyncio
import shlex
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import msgspec
import pytest
from playwright.sync_api import expect

from silkline.engine.records import record
from silkline.report import ListedRequest
from silkline.run.terms import Terms
from silkline.store import locations
from silkline.store.protocol import HostUpdate, Results
from support.command import Silkline
from support.site import ROBOTS, Gate, Reply, Site, endless, hub, page, plain, reserve_port
from support.stores import Member, entry, update
from support.tabs import follow, open_everything, refreshed, submit
from support.waiting import wait_until

SECRET = "opensesame"
SPIDER = """
from silkline import Spider

class Shop(Spider):
    name = "shop"

    def __init__(self, url):
        self.start_urls = [url]

    def parse(self, response):
        yield {"url": None, "text": "A copper kettle"}
        yield response.follow("/1", callback=self.product)
        yield response.follow("/2", callback=self.product)
        yield response.follow("/3", callback=self.review)

    def product(self, response):
        yield {"price": {}[response.url[-1]]}

    def review(self, response):
        yield {"stars": {}["stars"]}
"""


@pytest.fixture(scope="module")
def site():
    with closing(
        Site({ROBOTS: plain("User-agent: *\nCrawl-delay: 0.1")}, fallback=endless)
    ) as site:
        yield site


@pytest.fixture(scope="module")
def live(browser, site, tmp_path_factory, start_dashboard):
    """The dashboard of a crawl that never ends."""
    with closing(Silkline(tmp_path_factory.mktemp("live"))) as silkline:
        silkline.start_crawl(site.url())
        site.wait_for(2)
        yield start_dashboard(silkline)


def off_this_loop(function, *arguments):
    """Playwright has this thread's event loop."""
    with ThreadPoolExecutor() as thread:
        return thread.submit(function, *arguments).result()


def fill(state, work):
    """Have `work` done by a worker, which begins a run if there is none."""

    async def run():
        worker = Member(locations.open_store(str(state), "filled", 0), "0")
        await worker.join(b"{}", terms=msgspec.json.encode(Terms({}, True, True)))
        await work(worker)
        await worker.leave()
        await worker.store.close()

    off_this_loop(asyncio.run, run())


def shows(tab, selector, text):
    refreshed(tab, lambda: text in " ".join(tab.locator(selector).all_inner_texts()))


def set_pace(tab, typed, said):
    tab.get_by_role("textbox").fill(typed)
    with tab.expect_response("**/pace") as answer:
        tab.keyboard.press("Enter")
    assert said in answer.value.text()
    expect(tab.get_by_role("status")).to_have_text(answer.value.text())


def test_a_long_pace_that_was_changed_again_can_be_taken_back(tab, live, site):
    tab.goto(live.link)
    set_pace(tab, "600", "every 600 s")
    wait_until(lambda: off_this_loop(live.silkline.status)["hosts"][0]["gap"] > 600, "a booking")
    set_pace(tab, "900", "every 900 s")
    before = site.count()
    set_pace(tab, "", "own pace")
    site.wait_for(before + 3)


def test_a_pace_is_read_as_meant_and_the_one_that_holds_is_shown(tab, live):
    tab.goto(live.link)
    for typed, said in (
        ("500ms", "at most one request every 0.5 s"),
        ("slow", "not 'slow'"),
        ("1,5", "at most one request every 1.5 s"),
        ("1,500", "not '1,500'"),
        (" 1M ", "at most one request every 60 s"),
        ("5%", "not '5%'"),
        ("0", "gets one request every 0.1 s: robots.txt has a Crawl-delay"),
    ):
        set_pace(tab, typed, said)
    shows(tab, "#hosts", "one every 0.1 s steered robots.txt has a Crawl-delay")
    set_pace(tab, "default", "own pace")


def test_a_double_click_on_pause_only_pauses(tab, live):
    sent = []
    tab.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    tab.goto(live.link)
    tab.locator("#hold").click()
    expect(tab.locator("#hold")).to_have_text("Resume")
    tab.mouse.down(click_count=2)
    tab.mouse.up(click_count=2)
    tab.clock.fast_forward(2000)
    tab.locator("#hold").dblclick()
    expect(tab.locator("#hold")).to_have_text("Pause")
    assert sent == [f"{live.origin}/pause", f"{live.origin}/resume"]


def test_the_page_goes_on_round_a_typed_number_and_says_when_it_is_stale(tab, live):
    tab.goto(live.link)
    tab.get_by_role("textbox").fill("7")
    ended = tab.locator("[data-label=Ended]")
    before = ended.inner_text()
    refreshed(tab, lambda: ended.inner_text() != before)
    expect(tab.get_by_role("textbox")).to_have_value("7")

    live.running.signal(signal.SIGSTOP)
    try:
        shows(tab, "#offline", "out of date")
    finally:
        live.running.signal(signal.SIGCONT)
    refreshed(tab, lambda: not tab.locator("#offline").inner_text())
    tab.get_by_label("Keep up to date").uncheck()
    shows(tab, "#offline", "is off")


def test_behind_tls_the_token_is_asked_for_and_its_cookie_is_secure(tab, live, make_nginx):
    told = live.ask(f"/?token={live.token}", **{"X-Forwarded-Proto": "https"})
    assert "Secure" in told.headers["Set-Cookie"]
    headers = "proxy_set_header Host $http_host; proxy_set_header X-Forwarded-For $remote_addr;"
    proxy = make_nginx({}, tls=True, rules=f"location / {{ proxy_pass {live.origin}; {headers} }}")
    assert tab.goto(proxy.url()).status == 403
    expect(tab.locator("#unlock")).to_contain_text("This dashboard needs the token")
    expect(tab.locator("#unlock")).to_have_css("display", "flex")
    expect(tab.locator("#hosts")).to_have_count(0)
    tab.goto(proxy.url(f"/?token={live.token}"))
    set_pace(tab, "", "own pace")
    assert [(each["secure"], each["httpOnly"]) for each in tab.context.cookies()] == [(True, True)]
    proxy.close()
    shows(tab, "#offline", "out of date")


def test_a_crawl_is_watched_to_its_end_and_its_failures_are_retried(
    tab, silkline, make_site, start_dashboard
):
    gate = Gate(page())
    site = make_site(hub(4) | {"/3": gate})
    (silkline.directory / "shop.py").write_text(SPIDER)
    options = "-a", f"url={site.url()}", "-o", "shop.sqlite", "--delay", 0, "--fresh"
    crawl = silkline.start("run", "shop.py", *options, "-H", f"X-Key: {SECRET}")
    site.wait_for(1, "/3")
    tab.set_viewport_size({"width": 320, "height": 640})
    tab.goto(start_dashboard(silkline).link)
    expect(tab.get_by_role("searchbox")).to_have_count(0)
    gate.open()
    crawl.wait(exits=1)
    shows(tab, "#search", "Search")
    shows(tab, "#top", "finished")

    causes = tab.locator("#failures details")
    open_everything(tab)
    expect(causes.locator(".count")).to_have_text(["2", "1"])
    expect(causes.locator("small")).to_have_text(
        ["in product, shop.py:17", "in review, shop.py:20"]
    )
    expect(causes.locator("pre")).to_contain_text(["in product", "in review"])
    assert all(f"KeyError: '{key}'" in causes.first.inner_text() for key in "12")

    expect(tab.locator("#items summary")).to_have_text("A copper kettle")
    assert "null" not in tab.locator("#items").inner_text()
    heights = tab.locator("h2").evaluate_all("all => all.map(each => each.offsetHeight)")
    assert len(set(heights)) == 1

    tab.get_by_role("button", name="Retry").click()
    command = "silkline run shop.py -a '***' -o shop.sqlite --delay 0 -H '***'"
    line = f"cd {shlex.quote(str(silkline.directory))} && {command}"
    expect(tab.locator("#idle pre")).to_have_text(line)
    expect(tab.get_by_role("status")).to_contain_text(line)
    expect(tab.locator("#top")).not_to_contain_text("healthy")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 320
    for file in (silkline.directory / ".silkline").glob("*.db*"):
        assert SECRET.encode() not in file.read_bytes()


@pytest.fixture
def port():
    with reserve_port("127.0.0.1") as reservation:
        yield reservation.getsockname()[1]


def test_a_check_offers_no_retry_and_a_lost_token_is_explained(
    tab, silkline, make_site, start_dashboard, port
):
    silkline.run("check", make_site(hub(2) | {"/1": Reply(404)}).url(), "--delay", 0, exits=1)
    first = start_dashboard(silkline, "--port", port)
    tab.goto(first.origin)
    top = tab.locator("main > :first-child")
    expect(top).to_contain_text("Steering needs the token. It is in the link that silkline dash")
    tab.goto(first.link)
    expect(tab.locator("#failures summary")).to_have_count(1)
    expect(tab.get_by_role("button")).to_have_count(0)

    first.running.kill()
    second = start_dashboard(silkline, "--port", port)
    shows(tab, "main > :first-child", "restarted with a new token")
    submit(tab, tab.get_by_label("token"), first.token)
    expect(top).to_contain_text("That is not the token. It is in the link")
    for pasted in second.link, f" {second.token[:9]} {second.token[9:]} ":
        submit(tab, tab.get_by_label("token"), pasted)
        expect(top).to_have_id("progress")
        tab.context.clear_cookies()
        tab.reload()


async def many_hosts_and_failures(worker):
    def failure(number):
        host = f"{chr(97 + number % 26)}{number % 500}.test"
        note = ListedRequest(url=f"https://{host}/{number}", kind="dns", message=f"no such {host}")
        if number >= 4400:  # after the commonest cause, sixty rare ones
            note.message = "odd " + "x" * (number % 60)
        return record(note, retry=entry(f"again {number}", "https://h0.test"))

    await worker.seed(*(entry(f"{n}", f"https://h{n}.test") for n in range(500)))
    counters = {"walls/found": 2, "login/count": 3, "render/pages": 4, "pages/shells": 5}
    counters |= {"remembered/not_modified": 6, "files/kept": 7, "skipped/trap": 8}
    await worker.turn(
        seeds=Results(records=[*map(failure, range(5000))]),
        updates=[update("https://h7.test", hold=900, why="every page gets a challenge")],
        host_updates=[HostUpdate("h99.test", 0, 2, 1, "it answered 503")],
        counters=counters,
    )


@pytest.mark.parametrize("state", ["redis"], indirect=True)
def test_all_of_a_large_crawl_is_in_reach(tab, silkline, state, start_dashboard):
    fill(state, many_hosts_and_failures)
    dashboard = start_dashboard(silkline, "--state", state)
    tab.goto(dashboard.link)
    expect(tab.locator("#progress .notice")).to_contain_text(
        ["h7.test is on hold", "h99.test is slowed: it answered 503"]
    )
    accounts = tab.locator("#accounts").inner_text()
    for part in "2 found", "3 made", "came out empty: 5", "6 not modified", "7 kept", "trap: 8":
        assert part in accounts

    expect(tab.locator("#hosts")).to_contain_text("1 to 25 of 500")
    box = tab.get_by_label("requests to h0.test")
    box.fill("7")
    busier = (entry(f"more {n}", f"https://h{n}.test") for n in range(400, 430))
    fill(state, lambda worker: worker.seed(*busier))
    shows(tab, "tbody", "h400.test")
    expect(box).to_be_focused()
    expect(box).to_have_value("7")
    follow(tab, "Next")
    expect(tab.locator("#hosts")).to_contain_text("26 to 50 of 500")
    submit(tab, tab.get_by_label("Find a host"), "H499")
    expect(tab.locator("tbody th")).to_have_text(["h499.test"])
    set_pace(tab, "3", "h499.test now gets")
    shows(tab, "tbody", "one every 3 s")

    expect(tab.locator("#failures .count")).to_have_text(["4,400", *["10"] * 49])
    expect(tab.locator("#failures")).to_contain_text("And 110 with rarer causes")
    tab.locator("#failures summary").first.click()
    follow(tab, "and 4,395 more")
    expect(tab.locator("#failures li")).to_have_count(500)
    tab.goto(tab.url + "&after=3500")
    follow(tab, "Next")
    expect(tab.locator("#failures li")).to_have_count(400)


def test_a_state_that_is_gone_is_said_to_be(tab, silkline, state, start_dashboard, request):
    fill(state, lambda worker: worker.seed("a"))
    dashboard = start_dashboard(silkline, "--state", state)
    tab.goto(dashboard.link)
    if locations.is_redis(str(state)):
        request.getfixturevalue("redis").client.flushall()
    else:
        state.unlink()
    assert "is gone" in dashboard.steer("retry").text
    shows(tab, "main", "is gone")
    assert tab.reload().status == 503
    expect(tab.get_by_role("button")).to_have_count(0)
    fill(state, lambda worker: worker.seed(entry("new", "https://new.test")))
    shows(tab, "#hosts", "new.test")
