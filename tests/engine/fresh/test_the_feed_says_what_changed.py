"""`--changes` has each change against the last healthy run, once, and no false removal."""

import csv
import json
import random
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pyarrow.parquet
import pytest

from silkline import Output, Request, Site, Spider, UsageError
from support.command import json_lines
from support.nightly import FEED, section, titled
from support.site import Reply, redirect


class Shop(Spider):
    """Gives the items that `/` has as JSON."""

    def parse(self, response):
        yield from response.json()


@pytest.fixture
def stock(site):
    """Run a `Shop` with these items."""

    def run(night, items, **options):
        site.routes["/"] = json.dumps(items)
        usual = {"changes": FEED, "key": "sku", "max_shrink": 100, "min_items": 0}
        return night(Shop(start_urls=[site.url()]), **usual | options)

    return run


def test_the_lines_have_the_item_and_the_old_values(on_each_store, stock):
    night = on_each_store
    pot, pan = {"sku": "pot", "price": "3.00", "depth": 1}, {"sku": "pan", "price": "5.00"}
    lid = {"sku": 7, "sizes": {"s": 1, "l": 2**70}, "fetched_at": "monday"}
    stock(night, [pot, pan, lid])
    assert night.changes() == [("added", "7"), ("added", "pan"), ("added", "pot")]
    stock(night, [pot | {"depth": 2}, pan, lid | {"fetched_at": "tuesday"}])
    assert night.lines() == []
    cup, cheaper = {"sku": "cup"}, {"sku": "pan", "price": "4.50", "offer": True}
    report = stock(night, [cup, cheaper, lid | {"sizes": {"l": 2**70, "s": 1}, "note": None}])
    assert sorted(night.lines(), key=lambda line: line["change"]) == [
        {"change": "added", "key": "cup", "item": cup, "before": {}},
        {
            "change": "changed",
            "key": "pan",
            "item": cheaper,
            "before": {"price": "5.00", "offer": None},
        },
        {"change": "removed", "key": "pot", "item": pot | {"depth": 2}, "before": {}},
    ]
    counts = {"added": 1, "changed": 1, "removed": 1, "unchanged": 1}
    assert (report.changes, report.feeds) == (counts, [FEED])
    assert night.command.status("--state", night.state)["changes"] == counts


def test_a_key_may_have_several_fields_and_some_fields_may_not_count(nightly, stock):
    options = {"key": "sku,size", "ignore_changes": "views"}
    small, plain = {"sku": "a", "size": "s", "views": 1}, {"sku": "a", "size": None, "views": 1}
    stock(nightly, [small, plain], **options)
    stock(nightly, [small | {"views": 2}, plain | {"views": 2, "price": 1}], **options)
    assert [(each["key"], each["before"]) for each in nightly.lines()] == [
        (["a", None], {"price": None})
    ]
    stock(nightly, [plain | {"views": 2, "price": 1}], **options)
    assert [each["item"] for each in nightly.lines()] == [small | {"views": 2}]


@pytest.mark.parametrize("seed", range(2))
def test_the_feeds_of_healthy_runs_add_up_to_the_items(on_each_store, stock, seed):
    night, chance, mirror = on_each_store, random.Random(seed), {}
    for is_healthy in True, False, True, False, False, True:
        items = [{"sku": n, "price": chance.randrange(3)} for n in chance.sample(range(900), 600)]
        feed = Path(FEED).read_bytes() if mirror else None
        report = stock(night, items, min_items=0 if is_healthy else 1000)
        if not is_healthy:
            assert (report.feeds, Path(FEED).read_bytes()) == ([], feed)
            continue
        for line in night.lines():
            old = mirror.pop(line["key"], None)
            assert old == (None if line["change"] == "added" else line["item"] | line["before"])
            assert bool(line["before"]) == (line["change"] == "changed")
            if line["change"] != "removed":
                mirror[line["key"]] = line["item"]
        assert mirror == {item["sku"]: item for item in items}
        assert sum(report.changes.values()) - report.changes["unchanged"] == len(night.lines())
    if night.state.endswith(".db"):
        with closing(sqlite3.connect(night.state)) as state:
            query = "SELECT count(*) FROM shelves WHERE shelf IN (1, 2) GROUP BY shelf"
            assert state.execute(query).fetchall() == [(600,), (600,)]


def test_a_missing_or_doubled_key_is_named_and_another_key_needs_no_new_crawl(nightly, stock, site):
    items = [{"sku": "a", "id": 1}, {"sku": "a", "id": 2}, {"sku": "", "id": 3}, {"id": 4}]
    report = stock(nightly, items)
    missing, doubled = sorted(report.problems)
    assert 'have no sku: 2, such as {"sku":"","id":3}' in missing
    assert 'have the sku of another: 1, such as "a" in {"sku":"a","id":2}' in doubled
    assert (report.exit_code, Path(FEED).exists()) == (1, False)
    assert stock(nightly, items, key="id", again=False).healthy
    assert (site.count(), len(nightly.lines())) == (0, 4)


def test_on_redis_a_feed_that_comes_too_late_says_what_to_do(nightly, stock, server):
    nightly.state = server.url
    stock(nightly, [{"sku": 1}], changes=None)
    report = stock(nightly, [{"sku": 1}], again=False)
    assert (report.exit_code, "add --again" in report.reason) == (3, True)


@pytest.mark.parametrize("trouble", [Reply(500), Reply(403), b"", redirect("/broken")])
def test_what_is_below_a_failed_page_is_not_removed(nightly, site, trouble):
    site.routes = section() | {"/broken": Reply(500)}
    nightly(changes=FEED)
    site.routes |= {"/guide": trouble, "/": titled("home", "/guide", "/new"), "/new": titled("new")}
    for expected in [("added", "/new"), ("removed", "/about")], []:
        report = nightly(changes=FEED, max_shrink=100)
        assert (nightly.changes(), report.counters["changes/kept"]) == (expected, 3)
    site.routes |= {"/guide": titled("guide", "/guide/1"), "/guide/1": titled("the first")}
    nightly(changes=FEED)
    assert nightly.changes() == [("changed", "/guide/1"), ("removed", "/guide/2")]


def test_what_is_below_a_page_that_is_gone_is_removed(on_each_store, site):
    site.routes = section()
    on_each_store(changes=FEED)
    site.routes |= {"/guide": Reply(404), "/about": Reply(500)}
    on_each_store(changes=FEED, max_shrink=100)
    assert on_each_store.changes() == [("removed", f"/guide{p}") for p in ("", "/1", "/2")]


def test_an_item_that_moved_to_a_failed_page_of_its_listing_is_not_removed(nightly, site):
    site.routes = {
        "/": titled("one", "/a", "/?page=2"),
        "/?page=2": titled("two"),
        "/a": titled("a"),
    }
    nightly(changes=FEED)
    site.routes |= {"/": titled("one", "/?page=2"), "/?page=2": Reply(500)}
    found = []
    for _ in range(4):
        nightly(changes=FEED, max_shrink=100)
        found.append(nightly.changes())
    assert found == [[], [], [], [("removed", "/a")]]


def test_a_request_with_a_new_token_in_each_run_is_still_traced(nightly, site):
    class Form(Spider):
        start_urls = (site.url(),)

        def parse(self, response):
            yield {"url": "form"}
            yield Request("/search", self.found, form={"token": response.text})

        def found(self, response):
            yield {"url": "result"}

    site.routes = {"/": "monday", "/search": "results"}
    nightly(Form(), changes=FEED)
    site.routes = {"/": "tuesday", "/search": Reply(500)}
    assert nightly(Form(), changes=FEED).counters["changes/kept"] == 1
    assert nightly.lines() == []


@pytest.mark.parametrize(("target", "runs_kept"), [("/broken", 5), ("/login", 3), ("/about", 0)])
def test_pages_that_now_redirect_to_one_place(nightly, site, target, runs_kept):
    site.routes = section() | {"/broken": Reply(500), "/login": titled("Log in")}
    nightly(changes=FEED)
    site.routes |= {"/guide/1": redirect(target), "/guide/2": redirect(target)}
    kept = [nightly(changes=FEED).counters.get("changes/kept", 0) for _ in range(5)]
    assert kept == [2] * runs_kept + [0] * (5 - runs_kept)


def test_what_a_failure_has_pushed_past_the_depth_is_not_removed(nightly, site):
    site.routes = section() | {
        "/about": titled("about", "/more"),
        "/more": titled("more", "/guide/1"),
    }
    site.routes |= {"/guide/1": titled("first", "/deep"), "/deep": titled("deep")}
    nightly(changes=FEED, depth=3)
    site.routes["/guide"] = Reply(500)
    assert nightly(changes=FEED, depth=3).counters["changes/kept"] == 3


def test_an_item_whose_lineage_is_lost_is_removed_in_the_end(nightly, site):
    site.routes = section() | {"/guide/2": Reply(500)}
    nightly(changes=FEED)
    nightly()
    site.routes["/"] = titled("home", "/guide")
    assert [nightly(changes=FEED).changes["removed"] for _ in range(5)] == [0, 0, 0, 1, 0]


def test_requests_from_before_a_run_had_a_feed_are_not_taken_for_seeds(nightly, site):
    site.routes = section()
    nightly(max_pages=1)
    nightly(changes=FEED)
    site.routes["/"] = Reply(500)
    nightly(changes=FEED, max_failed=100, min_items=0, max_shrink=100)
    assert nightly.lines() == []


@pytest.mark.parametrize("delay", [0, 0.3], ids=["copy last", "copy first"])
def test_a_fresh_item_wins_over_the_same_one_from_a_copy(nightly, site, delay):
    def listing(*prices, delay=0):
        return Reply(body=json.dumps([{"sku": k, "price": p} for k, p in prices]), delay=delay)

    def night():
        spider = Shop(start_urls=[site.url("/1"), site.url("/2")])
        return nightly(spider, incremental=True, changes=FEED, key="sku", max_missing=100)

    site.routes = {"/1": listing(("a", 1)), "/2": listing(("b", 1), ("c", 1))}
    night()
    site.routes = {"/1": listing(("b", 2), delay=delay), "/2": Reply(500, delay=0.3 - delay)}
    assert night().changes == {"added": 0, "changed": 1, "removed": 1, "unchanged": 1}
    assert nightly.changes() == [("changed", "b"), ("removed", "a")]


def test_a_change_that_an_output_cannot_hold_stops_the_run_and_is_not_lost(nightly, stock):
    report = stock(nightly, [{"sku": 1}], changes="changed/")
    assert (report.exit_code, report.feeds) == (3, [])
    assert report.reason.startswith("changed/ cannot hold a change")
    assert stock(nightly, [{"sku": 1}]).healthy
    assert nightly.changes() == [("added", "1")]


def test_a_finished_run_that_kept_nothing_claims_no_feed(nightly, site):
    site.routes = section()
    nightly(no_persist=True)
    report = nightly(changes=FEED, again=False)
    assert (report.changes, report.feeds) == (None, [])


def test_retried_failures_add_to_the_runs_feed(on_each_store, site):
    night = on_each_store
    site.routes = section()
    night(changes=FEED)
    site.routes |= {"/guide": Reply(500), "/about": titled("about us")}
    night(changes=FEED, max_shrink=100)
    site.routes["/guide"] = titled("guide", "/guide/1")
    report = night(changes=FEED, retry_failed=True)
    assert night.changes() == [("changed", "/about"), ("removed", "/guide/2")]
    assert report.changes == {"added": 0, "changed": 1, "removed": 1, "unchanged": 3}


def test_failures_from_before_a_run_had_a_feed_remove_nothing(nightly, site):
    site.routes = section()
    nightly(changes=FEED)
    site.routes["/guide"] = Reply(500)
    nightly(min_items=5)
    nightly(changes=FEED, again=False, max_shrink=100)
    assert nightly.lines() == []


def test_the_same_command_on_a_finished_run_leaves_the_feed_as_it_is(on_each_store, site):
    site.routes = section()
    on_each_store(changes=FEED)
    first = Path(FEED).read_bytes()
    assert on_each_store(changes=FEED, again=False).changes["added"] == 5
    assert Path(FEED).read_bytes() == first


def test_every_kind_of_output_takes_the_feed(nightly, site, server, collection, capfd):
    class Own(Output):
        def write(self, items):
            own.update(items)

    names = ["c.csv", "c.json", "c.parquet", "c.sqlite", "c.jsonl.gz", "changed/"]
    own, changes = {}, [*names, "-", server.url, collection.url, Own()]
    site.routes = section()
    nightly(Site(site.url()), changes=changes)
    own.clear()
    capfd.readouterr()
    site.routes |= {"/about": titled("about us"), "/guide": titled("guide", "/guide/1")}
    nightly(Site(site.url()), changes=changes)
    with (
        Path("c.csv").open(encoding="utf-8-sig", newline="") as file,
        closing(sqlite3.connect("c.sqlite")) as table,
    ):
        tables = [
            list(csv.DictReader(file)),
            [{"change": change} for (change,) in table.execute("SELECT change FROM items")],
            pyarrow.parquet.read_table("c.parquet").to_pylist(),
            json.loads(Path("c.json").read_text()),
            json_lines(capfd.readouterr().out),
            list(map(json.loads, server.client.lrange("nightly:changes", 5, -1))),
            collection.documents()[5:],
            own.values(),
        ]
    expected = ["changed", "changed", "removed"]
    assert [sorted(row["change"] for row in rows) for rows in tables] == [expected] * len(tables)
    pages = "".join(path.read_text() for path in Path("changed").rglob("*.md"))
    assert sorted(re.findall(r'^change: "?(\w+)', pages, re.MULTILINE)) == expected
    nightly(Site(site.url()), changes=names)
    assert json.loads(Path("c.json").read_text()) == []
    assert Path("c.csv").read_text("utf-8-sig") == "change,key,item,before\n"
    assert pyarrow.parquet.read_table("c.parquet", columns=["change", "before"]).num_rows == 0
    with closing(sqlite3.connect("c.sqlite")) as table:
        assert table.execute("SELECT change, key, item, before FROM items").fetchall() == []


def test_the_summary_rules_and_webhook_have_the_counts(cli, site, make_site):
    hook = make_site({"/": "thanks"})
    command = site.url(), "--again", "--changes", FEED, "--notify", hook.url()
    command += "--fail-if", "changes/removed > 15%"
    site.routes = section()
    assert (
        "5 added, 0 changed, 0 removed, 0 unchanged\n            in changes.jsonl"
        in cli.crawl(*command).stderr
    )
    site.routes["/about"] = Reply(404)
    said = cli.crawl(*command, exits=1).stderr
    assert "changes/removed is 1" in said
    assert "the feed is untouched until a healthy finish" in said
    counts = {"added": 0, "changed": 0, "removed": 1, "unchanged": 4}
    assert json.loads(hook.hits()[0].body)["changes"] == counts
    assert "0 added, 0 changed, 1 removed, 4 unchanged" in cli.run("status").stdout


def test_with_the_feed_on_standard_output_the_items_are_not(cli, site):
    site.routes = section()
    command = "crawl", site.url(), "--delay=0", "--changes", "-"
    assert [len(json_lines(cli.run(*command).stdout)) for _ in range(2)] == [5, 0]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("crawl --changes c.jsonl --key titel", "--key: the item has no 'titel'; did you mean"),
        ("crawl --changes c.jsonl --fields title", "--key: the item has no 'url'"),
        ("crawl --changes c.jsonl --key ,", "expected one name or more"),
        ("crawl --changes c.jsonl --ignore-changes txt", "did you mean 'text'?"),
        ("crawl --changes c.jsonl -o ./c.jsonl", "each need an output of their own"),
        ("crawl --changes pages/c.jsonl -o pages/", "the output pages/c.jsonl"),
        ("crawl --changes c/ --fields url,title", "needs url and markdown"),
        ("crawl --changes c.txt", "cannot tell what to write to c.txt"),
        ("crawl --changes mine.csv", "mine.csv exists, and this crawl did not write it"),
        ("crawl --changes c.jsonl --wait", "--wait needs --max-idle"),
        ("crawl --fail-if changes/added>1", "needs --changes"),
        ("check --changes c.jsonl", "takes no --changes"),
    ],
)
def test_what_cannot_work_is_refused_before_any_request(cli, site, command, cause):
    Path("mine.csv").write_text("mine")
    assert cause in cli.refusal(*command.split(), site.url())
    assert site.count() == 0


def test_a_run_that_began_with_a_feed_goes_on_only_with_one(nightly, site):
    site.routes = section()
    nightly(changes=FEED, max_pages=2)
    assert not Path(FEED).exists()
    with pytest.raises(UsageError, match="began with --changes"):
        nightly()
    assert nightly(fresh=True).changes is None
