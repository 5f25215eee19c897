import time

from support.fleets import status_of, wait_for_status, wait_for_workers
from support.site import Reply, endless, hub, page


def test_pause_pace_retry_and_resume_reach_both_workers(silkline, make_site, state):
    def steer(*words, exits=0):
        return silkline.run(*words, "--state", state, exits=exits).stderr

    site = make_site({"/2": Reply(404)}, fallback=endless)
    silkline.start_crawl(site.url(), "--state", state, "--workers", 2, "--delay", 0.05)
    wait_for_workers(state, 2)
    wait_for_status(state, lambda s: s.totals.failed and s.totals.done > 5, "a failure")

    assert "Paused" in steer("pause")
    wait_for_status(state, lambda s: not s.totals.active, "requests in flight to end")
    site.forget()
    del site.routes["/2"]
    assert "every 0.3 s" in steer("pace", site.url("/any"), 0.3)
    assert "queued again: 1" in steer("retry")
    assert (site.count(), status_of(state).totals.failed) == (0, 0)

    resumed = time.monotonic()
    assert steer("resume") == "Resumed.\n"
    site.wait_for(5)
    assert site.hits()[4].start - resumed > 4 * 0.3

    assert "no delay" in steer("pace", "127.0.0.1", 0)
    site.wait_for(1, "/2")


def test_failures_of_an_ended_crawl_are_fetched_by_its_own_command(cli, make_site, state):
    site = make_site(hub(3) | {"/1": Reply(404)})
    cli.crawl(site.url(), "--state", state)
    site.routes["/1"] = page()
    assert "No worker is running" in cli.run("retry", "--state", state).stderr
    cli.crawl(site.url(), "--state", state)
    assert cli.paths() == ["/", "/1", "/2"]


def test_a_pace_is_checked_and_can_be_put_back(silkline, cli, make_site, start_dashboard):
    site = make_site(fallback=endless)
    cli.crawl(site.url(), "--max-pages", 2)
    assert "no host" in cli.run("pace", "other.test", 1, exits=2).stderr
    dashboard = start_dashboard(silkline)
    for delay in "-1", "nan", "inf", "soon":
        assert dashboard.steer("pace", host="127.0.0.1", delay=delay).status == 400
    for host in "", "[", "a b", "ftp://127.0.0.1":
        assert dashboard.steer("pace", host=host, delay=1).status == 400
    dashboard.steer("pace", host="127.0.0.1", delay=1800)
    assert "one every 1800 s steered" in dashboard.ask().words
    assert "own pace" in dashboard.steer("pace", host="127.0.0.1", delay="default").text
    assert "steered" not in dashboard.ask().words
