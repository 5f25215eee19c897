"""Pace, concurrency and Retry-After, as the server's log shows them."""

import time
from email.utils import formatdate

from support.site import Reply, hub, in_turn, page, peak_concurrency, redirect

# How late a busy machine may let the server note a request's arrival.
JITTER = 0.2


def span(hits):
    return hits[-1].start - hits[0].start


def hits_during(site, refusal, seconds):
    return [hit for hit in site.hits() if refusal.end < hit.start < refusal.end + seconds]


def test_by_default_a_host_gets_at_most_four_requests_a_second(site, silkline):
    site.routes = hub(9)
    silkline.run("crawl", site.url())
    assert site.paths() == sorted(site.routes)
    assert site.busiest_second(jitter=JITTER) <= 4
    assert span(site.hits()) >= 0.25 * (site.count() - 1) - JITTER


def test_by_default_a_host_gets_at_most_two_requests_at_once(site, silkline):
    site.routes = hub(5, delay=0.8)
    silkline.run("crawl", site.url())
    assert site.peak_concurrency() == 2


def test_per_host_sets_how_many_requests_are_open_at_once(site, silkline):
    site.routes = hub(11, delay=0.4)
    silkline.crawl(site.url(), "--per-host", 5)
    assert site.peak_concurrency() == 5


def test_concurrency_caps_all_hosts_together(make_site, silkline):
    sites = [make_site(hub(4, delay=0.3), address=f"127.0.0.{n}") for n in (1, 2, 3)]
    silkline.crawl(*(site.url() for site in sites), "--concurrency", 3)
    assert peak_concurrency([hit for site in sites for hit in site.hits()]) == 3


def test_two_ports_of_one_host_name_share_its_pace(make_site, silkline):
    sites = [make_site(hub(3)), make_site(hub(3))]
    silkline.crawl(*(site.url() for site in sites), "--delay", 0.15)
    hits = sorted((hit for site in sites for hit in site.hits()), key=lambda hit: hit.start)
    assert sum(not hit.is_probe for hit in hits) == 8
    assert span(hits) >= 0.15 * 7 - JITTER


def test_redirect_hops_and_retries_keep_the_pace(site, silkline):
    site.routes = {
        "/": redirect("/a"),
        "/a": redirect("/b"),
        "/b": in_turn(Reply(500), page()),
    }
    silkline.crawl(site.url(), "--delay", 0.35)
    assert site.count() >= 5
    assert span(site.hits()) >= 0.35 * (site.count() - 1) - JITTER


def test_a_host_gets_nothing_new_during_its_retry_after_and_no_page_is_lost(site, silkline):
    site.routes = hub(5)
    site.routes["/1"] = in_turn(Reply(429, {"Retry-After": 3}), page())
    silkline.run("crawl", site.url(), "-o", "pages.jsonl")
    # Of the two requests allowed at once, the other may have been on its way.
    assert len(hits_during(site, site.hits("/1")[0], 2.95)) <= 1
    assert silkline.paths() == sorted(site.routes)


def test_retry_after_may_be_a_date(site, silkline):
    def busy(hit):
        return Reply(503, {"Retry-After": formatdate(time.time() + 2, usegmt=True)})

    site.routes = hub(3) | {"/1": in_turn(busy, page())}
    silkline.crawl(site.url(), "--per-host", 1)
    # A date has whole seconds, so this one is between one and two seconds away.
    assert hits_during(site, site.hits("/1")[0], 0.9) == []
    assert silkline.paths() == sorted(site.routes)


def test_waiting_as_told_uses_up_no_attempt(site, cli):
    site.routes["/"] = in_turn(Reply(429, {"Retry-After": 1}), page())
    cli.crawl(site.url(), "--retries", 0)
    assert cli.paths() == ["/"]


def test_a_429_without_retry_after_pauses_the_host_for_a_backoff(site, silkline):
    site.routes = hub(4) | {"/1": in_turn(Reply(429), page())}
    silkline.crawl(site.url(), "--per-host", 1, "--backoff", 0.6)
    assert hits_during(site, site.hits("/1")[0], 0.3) == []
    assert silkline.paths() == sorted(site.routes)


def test_a_retry_after_beyond_max_wait_fails_the_page_at_once(site, cli):
    site.routes = {"/": page("/busy"), "/busy": Reply(429, {"Retry-After": 600})}
    cli.crawl(site.url(), "--max-wait", 5, exits=1)
    [failure] = cli.failures()
    assert (failure["kind"], failure["status"]) == ("http", 429)
    assert site.count("/busy") == 1


def test_one_url_that_keeps_answering_503_fails_alone(site, cli):
    site.routes = hub(25) | {"/1": Reply(503)}
    cli.crawl(site.url(), "--retries", 1)
    assert cli.paths() == sorted(site.routes.keys() - {"/1"})
    [failure] = cli.failures()
    assert (failure["url"], failure["kind"], failure["status"]) == (site.url("/1"), "http", 503)


def test_a_paused_host_delays_no_other(make_site, silkline):
    paused = make_site({"/": Reply(429, {"Retry-After": 600})})
    other = make_site(hub(20), address="127.0.0.2")
    silkline.start_crawl(paused.url(), other.url(), "--concurrency", 1)
    paused.wait_for(path="/")
    other.wait_for(21)
    assert paused.count("/") == 1


def test_the_user_agent_names_the_crawler_and_its_contact(site, cli):
    site.routes = hub(2)
    cli.crawl(site.url(), "--contact", "ops@shop.localhost")
    [agent] = {hit.headers["User-Agent"] for hit in site.hits()}
    assert "silkline" in agent.lower()
    assert "ops@shop.localhost" in agent
