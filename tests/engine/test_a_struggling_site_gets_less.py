"""Load is judged from the server's log."""

import re
import threading
import time
from itertools import pairwise

import pytest

from silkline import Site, crawl
from support.command import OUTPUT
from support.site import ROBOTS, Reply, hub, in_turn, page, peak_concurrency, plain, redirect
from support.waiting import wait_until


def run(*seeds, scope="host", **options):
    return crawl(
        Site(*seeds, scope=scope), output=OUTPUT, **{"delay": 0, "backoff": 0.05} | options
    )


def test_a_server_that_does_one_page_at_a_time_gives_them_all(site, state):
    lock = threading.Lock()

    def slowly(hit):
        with lock:  # it finishes abandoned work too
            time.sleep(0.39)
        return hub(10)[hit.path]

    site.routes = dict.fromkeys(hub(10), slowly)
    report = run(site.url(), state=state, timeout=0.6, delay=0.05)
    assert (report.items, report.failed) == (10, 0)
    assert len(site.paths()) <= 16


@pytest.mark.parametrize("broken", [Reply(500), Reply(502), Reply(delay=1)], ids=str)
def test_a_host_whose_every_page_fails_is_slowed_held_and_given_up(site, state, broken):
    site.routes = dict.fromkeys(hub(200), broken) | {"/": in_turn(hub(200)["/"], broken)}
    report = run(site.url(), state=state, timeout=0.2, patience=1)
    assert report.counters["failed/host_down"] >= 195
    assert site.count() < 30
    assert all(b.start - a.start > 0.03 for a, b in pairwise(site.hits()[-3:]))


def test_so_is_one_that_has_never_given_a_page(site, state):
    site.fallback, site.routes[ROBOTS] = Reply(500), Reply(404)
    report = run(*(site.url(f"/{number}") for number in range(100)), state=state, patience=0.5)
    assert report.counters["failed/host_down"] >= 90
    assert site.count() < 50


@pytest.mark.parametrize("seeds", ["hub", "list"])
def test_a_folder_of_broken_pages_is_not_an_outage(site, seeds):
    site.routes = hub(40) | {f"/{number}": Reply(500) for number in range(1, 11)}
    urls = [site.url()] if seeds == "hub" else [site.url(f"/{n}") for n in range(1, 40)]
    report = run(*urls, retries=0, patience=30)
    assert (report.failed, report.counters["failed/http"]) == (10, 10)


QUICK_TO_RECOVER = """
    from silkline.rules import pace
    pace._HALF_LIFE /= 10

    class Pages(Site):
        def __init__(self):
            super().__init__(SITE)
"""


def test_replies_that_grow_slow_take_the_host_down_until_they_recover(
    site, silkline, spider_file, state
):
    sinking = threading.Event()
    site.routes = dict.fromkeys(
        hub(2000), lambda hit: Reply(delay=0.7 if sinking.is_set() else 0.02, body="p")
    )
    site.routes["/"] = hub(2000)["/"]
    silkline.start(*spider_file(QUICK_TO_RECOVER), "--state", state, "--per-host", 4)
    site.wait_for(30)
    sinking.set()

    def host():
        return silkline.status("--state", state)["hosts"][0]

    why = wait_until(lambda: host()["slowed"], "the slowdown")
    now, usual = map(float, re.fullmatch(r"replies take (\S+) s, up from (\S+) s", why).groups())
    assert now > usual
    assert "slowed to 1 at a time: replies take" in silkline.run("status", "--state", state).stdout
    first = site.count()
    site.wait_for(first + 2)
    assert peak_concurrency(site.hits()[first:]) == 1
    sinking.clear()
    wait_until(lambda: not host()["slowed"], "the recovery")
    site.wait_for(site.count() + 100)
    assert peak_concurrency(site.hits()[-80:]) == site.peak_concurrency() == 4


def test_one_page_that_hangs_does_not_slow_a_fast_host(site):
    site.routes = hub(60, delay=0.01) | {"/1": Reply(delay=3)}
    report = run(site.url(), timeout=0.5, retries=1)
    assert (report.items, report.counters.get("host/slowdowns")) == (59, None)


def subdomains(site, count):
    urls = [site.url("/p", host=f"n{number}.shop.localhost") for number in range(count)]
    site.routes = {"/": page(*urls), "/p": page()}
    return site.url(host="www.shop.localhost")


def test_the_names_of_a_domain_share_one_pace_and_one_pause(site, state):
    seed = subdomains(site, 20)
    site.routes["/p"] = in_turn(page(), Reply(429, {"Retry-After": 1}), page())
    report = run(seed, scope="domain", state=state, delay=0.05, allow_private=True)
    assert (report.items, report.failed) == (21, 0)
    hits = site.hits()
    assert site.busiest_second(jitter=0.1) <= 20
    (refused,) = (hit for hit in hits if hit.status == 429)
    assert not [hit for hit in hits if 0.3 < hit.start - refused.end < 1]


def test_pace_by_host_keeps_the_names_apart(site):
    report = run(subdomains(site, 20), scope="domain", delay=1, pace_by="host", allow_private=True)
    assert (report.items, site.busiest_second() > 10) == (21, True)


@pytest.mark.parametrize("name", ["shop.localhost", "n3.shop.localhost"])
def test_pace_takes_either_name_and_a_run_keeps_its_choice(site, cli, state, name):
    command = subdomains(site, 5), "--scope", "domain", "--allow-private", "--state", state
    cli.crawl(*command, "--max-pages", 1)
    assert "shop.localhost now" in cli.run("pace", name, 0, "--state", state).stderr
    assert "keeps --pace-by domain" in cli.crawl(*command, "--pace-by", "host").stderr
    assert [each["name"] for each in cli.status("--state", state)["hosts"]] == ["shop.localhost"]


@pytest.mark.parametrize("status", [302, 500, 502])
def test_retry_after_is_waited_for_whatever_the_status(site, state, status):
    wait = Reply(status, {"Retry-After": 1, "Location": "/new"})
    site.routes = hub(4) | {"/1": in_turn(wait, page()), "/new": page()}
    assert run(site.url(), state=state, per_host=1).items == 4
    told, after = next(pair for pair in pairwise(site.hits()) if pair[0].status == status)
    assert after.start - told.end >= 1


def test_a_redirect_to_another_host_waits_too(site, make_site):
    other = make_site({"/": page()}, address="127.0.0.2")
    site.routes["/"] = Reply(302, redirect(other.url()).headers | {"Retry-After": 1})
    assert run(site.url(), allow_private=True).items == 1
    assert other.hits("/")[0].start - site.hits("/")[0].end >= 0.99


@pytest.mark.parametrize("status", [407, 408])
def test_robots_txt_is_asked_for_again_after(site, state, status):
    rules = plain("User-agent: *\nDisallow: /1")
    site.routes = hub(3) | {ROBOTS: in_turn(Reply(status), rules)}
    run(site.url(), state=state)
    assert site.paths() == ["/", "/2"]
