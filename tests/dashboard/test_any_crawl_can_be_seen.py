from prometheus_client.parser import text_string_to_metric_families

from support.fleets import wait_for_status
from support.site import Gate, Reply, hub, page

ODD_ITEMS = """
from silkline import Spider

class Odd(Spider):
    name = "odd"

    def __init__(self, url):
        self.start_urls = [url]

    def parse(self, response):
        yield {}
        yield {"title": ["a", {"b": None}], "url": 7, "items": 0, "get": False, "values": ""}
        yield {"name": "\\0\\u202e" + "long" * 100_000, "url": None, "": 1e300, "big": 2**63}
        yield {f"field {number}": number for number in range(500)}
"""


def figures(dashboard):
    families = text_string_to_metric_families(dashboard.ask("/metrics").text)
    return {
        (sample.name.removeprefix("silkline_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def test_a_crawl_is_shown_live_then_killed_then_ended(
    silkline, cli, make_site, state, start_dashboard
):
    gate = Gate(page(title="The last page"))
    site = make_site(hub(6) | {"/1": Reply(404), "/2": Reply(404), "/3": Reply(599), "/5": gate})
    options = site.url(), "--state", state, "--retries", 0
    crawl = silkline.start_crawl(*options)
    wait_for_status(state, lambda s: (s.totals.ended, s.totals.active) == (5, 1), "five pages")
    dashboard = start_dashboard(silkline, "--state", state)
    words = dashboard.ask().words
    assert "running" in words
    assert f"process {crawl.process.pid}" in words
    assert "items 2 done 2 pending 0 active 1 failed 3" in words
    assert figures(dashboard)["workers",] == 1

    crawl.kill()
    words = dashboard.ask().words
    assert "pending 1 active 0" in words
    assert "No worker is running." in words
    assert dashboard.steer("pause").status == 400

    gate.open()
    cli.crawl(*options, exits=1)
    answer = dashboard.ask()
    for part in "finished unhealthy", "2 http", f"linked from {site.url()}", "The last page":
        assert part in answer.words
    assert "title 100% description 0%" in answer.words
    assert (answer.text.count("<polyline"), "Search" in answer.words) == (2, False)

    found = figures(dashboard)
    expected = {
        ("state", "finished"): 1,
        ("healthy",): 0,
        ("items_total",): 3,
        ("requests", "done"): 3,
        ("failures", "http"): 3,
        ("replies_total", "other"): 1,
    }
    assert {key: found[key] for key in expected} == expected
    assert {label for _, *labels in found for label in labels} == {
        *("running", "paused", "finished", "pending", "active", "done", "failed", "skipped"),
        *("http", "200", "404", "other"),
    }


def test_no_persist_leaves_the_verdict(silkline, cli, make_site, state, start_dashboard):
    site = make_site(hub(3) | {"/1": Reply(404)})
    cli.crawl(site.url(), "--state", state, "--no-persist", "--changes", "changes.csv")
    dashboard = start_dashboard(silkline, "--state", state)
    words = dashboard.ask().words
    for part in "finished healthy", "items 2", "failures were not kept", "items were not kept":
        assert part in words
    assert "added 2 changed 0 removed 0 unchanged 0" in words
    assert (figures(dashboard)["items_total",], figures(dashboard)["changes", "added"]) == (2, 2)
    assert "--no-persist" in dashboard.steer("retry").text
    for action in "pause", "resume", "pace":
        assert dashboard.steer(action, host="127.0.0.1", delay=1).status == 400


def test_odd_items_give_a_small_page_and_a_lost_store_is_named(
    silkline, cli, make_site, redis, start_dashboard
):
    (silkline.directory / "odd.py").write_text(ODD_ITEMS)
    url = make_site(hub(1)).url()
    cli.run("run", "odd.py", "-a", f"url={url}", "-o", "odd.jsonl", "--state", redis.url)
    dashboard = start_dashboard(silkline, "--state", redis.url)
    answer = dashboard.ask()
    assert (answer.status, answer.text.count("<details")) == (200, 4)
    assert "items 25% get 25% values 0%" in answer.words
    assert len(answer.text) < 30_000

    redis.kill()
    assert (dashboard.ask().status, dashboard.ask("/metrics").status) == (503, 503)
