"""What a released version stored must open, whole, in every later one."""

import gzip
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from msgspec import msgpack

from silkline import Hit, Site, crawl, search
from silkline.rules.job import decode_job, encode_job
from silkline.search_index.file import VERSION
from silkline.spider.stored_arguments import find_class
from support.command import json_lines
from support.fleets import status_of
from support.nightly import tagged
from support.redis_server import RedisServer
from support.stored_crawl import PRODUCTS, SEED, Shop, routes

RELEASED = sorted(path.name for path in Path(__file__).parent.glob("format-*"))


@pytest.fixture(params=RELEASED)
def stored(request, tmp_path, monkeypatch):
    for path in (Path(__file__).parent / request.param).iterdir():
        if path.suffix == ".gz":
            (tmp_path / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
        else:
            shutil.copy(path, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(params=["sqlite", "redis"])
def state(request, stored):
    if request.param == "sqlite":
        yield "state.db", "sqlite.jsonl"
        return
    with closing(RedisServer(stored, "--appendonly", "no")) as server:  # so it loads the snapshot
        yield server.url, "redis.jsonl"


def test_the_first_format_is_among_the_fixtures():
    assert "format-1" in RELEASED


def test_a_stored_crawl_goes_on_from_where_it_stopped(state, site, silkline):
    location, output = state
    status = silkline.status("--state", location)
    assert [status[name] for name in ("done", "failed", "pending", "items")] == [3, 1, 3, 2]
    assert [each["url"] for each in silkline.failures("--state", location)] == [f"{SEED}1"]

    site.routes = routes(mended=True)
    options = {"proxy": site.url(""), "delay": 0, "name": "shop", "retry_failed": True}
    assert crawl(Shop, output=output, state=location, **options).healthy

    asked = [hit for hit in site.hits() if not hit.path.endswith("robots.txt")]
    assert sorted(hit.path for hit in asked) == [f"{SEED}{number}" for number in (1, 4, 5, 6)]
    assert {hit.headers["Cookie"] for hit in asked} == {"visit=kept"}
    assert sorted(json_lines(Path(output).read_text()), key=lambda item: item["title"]) == [
        {"title": f"Product {number}", "price": "3.00", "year": 2020} for number in PRODUCTS
    ]


def test_a_stored_crawl_goes_on_with_a_memory_and_a_feed(state, site):
    location, output = state
    site.routes = {url: tagged(r) if isinstance(r, str) else r for url, r in routes(True).items()}
    options = {"proxy": site.url(""), "delay": 0, "name": "shop", "incremental": True}
    options |= {"output": output, "state": location, "key": "title"}
    options["shards"] = status_of(location).shards  # with another number, pages are forgotten
    # Redis has dropped the items that the feed would begin with.
    feed = {"changes": "changes.jsonl"}
    assert crawl(
        Shop, retry_failed=True, **options, **feed if location == "state.db" else {}
    ).healthy
    second, third = (crawl(Shop, **options, **feed) for _ in range(2))
    assert second.counters["remembered/not_modified"] == 4
    assert second.changes["unchanged" if location == "state.db" else "added"] == 6
    assert (third.counters["remembered/not_modified"], third.changes["unchanged"]) == (6, 6)


def test_a_stored_output_is_read_and_searched(stored):
    with closing(sqlite3.connect("pages.sqlite")) as database:
        assert database.execute("SELECT count(DISTINCT url) FROM items").fetchone() == (7,)
    assert [hit.url for hit in search("pages.sqlite", "cafe")] == [f"{SEED}2"]


def test_a_stored_output_is_replaced_by_the_next_run(stored, site):
    site.routes = routes(mended=True)
    options = {"proxy": site.url(""), "delay": 0, "overwrite": True}
    assert crawl(Site(SEED), output="pages.sqlite", **options).healthy
    assert [hit.url for hit in search("pages.sqlite", "cafe")] == [f"{SEED}2"]
    with closing(sqlite3.connect("pages.sqlite")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (VERSION,)


def test_a_request_stored_in_format_1_keeps_its_options():
    post = {"url": SEED, "seed": SEED, "method": "POST", "once": True}
    names = {"accept": [418], "unfiltered": True, "follow": False, "jar": None, "fed": True}
    job = decode_job(msgpack.encode(post | names | {"tries": {"used": 2}, "first": post}))
    for each in job, decode_job(encode_job(job)):
        assert (each.idempotent, each.first.idempotent, each.history.used) == (False, False, 2)
        assert (each.accept_status, each.dont_filter, each.from_redis) == ({418}, True, True)
        assert (each.follow_redirects, each.cookie_jar) == (False, None)


def test_a_stored_argument_is_found_where_its_class_now_is():
    assert find_class("silkline.index.hits:Hit") is Hit
