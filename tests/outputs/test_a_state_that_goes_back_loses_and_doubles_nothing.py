"""Power cuts and restored copies. Pages then come in another order, and a little changed."""

import itertools
import json
import os
import shutil
from pathlib import Path

import pytest

from silkline import Output, Spider, crawl
from support.command import QUICK, json_lines, paths_of
from support.fleets import wait_for_status
from support.readers import FILES, into, names_in, read
from support.site import Gate, Reply, hub, in_turn, page, redirect
from support.waiting import wait_until


def changing(site, count):
    """A hub whose pages never come twice the same. The first few fail on their second request."""
    titles = itertools.count()

    def leaf(number):
        asked = itertools.count()
        return lambda _: (
            Reply(500) if next(asked) == 1 and number < 8 else page(title=str(next(titles)))
        )

    site.routes = hub(count) | {f"/{number}": leaf(number) for number in range(1, count)}


def popped(server):
    return [json.loads(each) for each in server.client.lpop("items", 10_000) or []]


@pytest.fixture
def back_up(request, state):
    """Note how a state at rest is, and return what puts it back to that."""

    def back_up():
        if state.startswith("redis"):
            server = request.getfixturevalue("server")
            moment = server.moment()
            return lambda: server.power_cut(moment)
        copy = shutil.copytree(".silkline", f"copy-{os.urandom(4).hex()}")
        return lambda: (shutil.rmtree(".silkline"), shutil.copytree(copy, ".silkline"))

    return back_up


@pytest.fixture
def lists(make_redis):
    """A second server, which does not go back with the state."""
    return make_redis()


@pytest.mark.parametrize("then", [("--max-pages", 9), ()], ids=["stopped", "finished"])
def test_every_output_while_no_worker_runs(
    cli, site, state, back_up, lists, collection, expect, then
):
    changing(site, 20)
    collection.driver.create_index("url", unique=True)
    outputs = into(*FILES, collection.url, f"{lists.url}?key=items")
    command = "crawl", site.url(), *QUICK, "--concurrency", 1, "--state", state, *outputs
    cli.run(*command, "--max-pages", 3)
    go_back = back_up()
    cli.run(*command, *then)
    items = popped(lists)
    go_back()
    cli.run(*command, "--max-pages", 2)  # what the list is ahead by must outlast a command
    cli.run(*command)
    expect(site.routes)
    assert paths_of(items + popped(lists)) == collection.paths() == sorted(site.routes)
    numbers = sorted(int(each["_id"].partition(":")[2]) for each in collection.documents())
    assert numbers == list(range(1, 21))


def test_every_output_under_a_running_worker(silkline, site, server, lists, collection, expect):
    changing(site, 20)
    first, last = Gate(site.routes["/"]), Gate(page())
    site.routes |= {"/": page("/hub"), "/hub": first, "/19": last}
    outputs = (*FILES, collection.url, f"{lists.url}?key=items", "-")
    running = silkline.start("crawl", site.url(), *QUICK, "--state", server.url, *into(*outputs))

    def written(count):
        def condition(status):
            return [each.position for each in status.duties if each.output] == [count] * 9

        wait_for_status(server.url, condition, f"{count} items in each output")

    written(1)
    moment = server.moment()
    first.open()
    written(20)
    items = popped(lists)
    server.power_cut(moment)
    last.open()
    printed = json_lines(running.wait().stdout)
    assert site.count("/10") == 2
    expect(site.routes)
    assert paths_of(items + popped(lists)) == paths_of(printed) == sorted(site.routes)
    assert collection.paths() == sorted(site.routes)


def test_a_list_tells_equal_items_and_repeated_requests_apart(
    cli, site, state, back_up, lists, spider
):
    site.routes = {"/": page(), "/a": page(), "/b": page(), "/c": page(), "/poll": page()}
    site.routes["/moved"] = redirect("/c")
    command = spider("""
        start_urls = [SITE]

        def parse(self, response):
            for path in ("/a", "/moved", "/poll", "/poll", "/b", "/poll"):
                yield Request(SITE + path, self.leaf, dont_filter=path == "/poll")

        def leaf(self, response):
            yield from [{"same": 1}, {"same": 1}, {"url": response.url}]
    """)
    command += ("--concurrency", 1, "--state", state, "-o", f"{lists.url}?key=items")
    cli.run(*command, "--max-pages", 1)
    go_back = back_up()
    cli.run(*command, "--max-pages", 4)
    go_back()
    site.routes["/a"] = in_turn(Reply(500), page())
    site.routes["/c"] = in_turn(Reply(500), page())
    cli.run(*command)
    items = popped(lists)
    assert items.count({"same": 1}) == 12
    assert paths_of(each for each in items if "url" in each) == ["/a", "/b", "/c", *["/poll"] * 3]


def test_nothing_is_left_under_ids_that_the_run_does_not_reach_again(
    site, state, back_up, collection
):
    class Table(Output):
        def __init__(self):
            self.rows = {}

        def write(self, items):
            self.rows |= items

        def forget_after(self, run, count):
            kept = {f"{run}:{number}" for number in range(1, count + 1)}
            self.rows = {key: item for key, item in self.rows.items() if key in kept}

    class Numbers(Spider):
        start_urls = (site.url(),)

        def parse(self, response):
            yield from ({"n": n} for n in range(int(response.css("p::text").get())))
            yield from map(response.follow, response.css("a::attr(href)").getall())

    site.routes, table = {"/": page("/1", text="19"), "/1": page(text="200")}, Table()
    options = {"output": [table, collection.url], "state": state, "delay": 0}
    crawl(Numbers, max_pages=1, **options)
    go_back = back_up()
    crawl(Numbers, **options)
    go_back()
    site.routes["/1"] = page(text="2")
    assert crawl(Numbers, **options).healthy
    for items in table.rows.values(), collection.documents():
        assert sorted(each["n"] for each in items) == sorted([*range(19), 0, 1])


def test_a_second_run_that_was_published_resumes(cli, site, state, back_up, expect, tmp_path):
    command = "crawl", site.url(), *QUICK, "--concurrency", 1, "--state", state, *into(*FILES)
    site.routes = hub(10)
    cli.run(*command)
    changing(site, 12)
    cli.run(*command, "--again", "--max-pages", 3)
    go_back = back_up()
    cli.run(*command, "--again")
    published = [read(tmp_path / name) for name in FILES]
    go_back()
    cli.run(*command, "--again", "--max-pages", 2)
    assert [read(tmp_path / name) for name in FILES] == published
    cli.run(*command, "--again")
    expect(site.routes)
    assert {name for name in names_in(tmp_path) if not name.endswith(".spool")} == set(FILES)


@pytest.mark.parametrize("state", [".silkline/a.db"])
def test_a_later_copy_put_back_after_an_earlier_one(cli, site, state, back_up, lists, expect):
    changing(site, 20)
    outputs = into(*FILES, f"{lists.url}?key=items")
    command = "crawl", site.url(), *QUICK, "--concurrency", 1, "--state", state, *outputs
    copies = []
    for pages in 2, 6:
        cli.run(*command, "--max-pages", pages)
        copies.append(back_up())
    copies[0]()
    cli.run(*command, "--max-pages", 8)
    copies[1]()
    cli.run(*command)
    expect(site.routes)
    assert paths_of(popped(lists)) == sorted(site.routes)


def test_a_file_edited_after_the_lost_writes_is_still_spared(cli, site, state, back_up):
    site.routes = hub(6)
    command = site.url(), "--state", state
    cli.crawl(*command, "--max-pages", 2)
    go_back = back_up()
    cli.crawl(*command)
    with Path("pages.jsonl").open("a") as file:
        file.write("{}\n")
    go_back()
    assert "--overwrite" in cli.crawl(*command, exits=2).stderr
    cli.crawl(*command, "--overwrite")
    assert cli.paths() == sorted(site.routes)


@pytest.mark.parametrize(
    ("output", "file", "damage"),
    [
        ("out.jsonl", "out.jsonl", os.unlink),
        ("out.jsonl", "out.jsonl", lambda path: os.truncate(path, 300)),
        ("out.jsonl", "out.jsonl", lambda path: path.write_text("mine\n" * 9000)),
        ("out.csv", ".out.csv.spool", lambda path: os.truncate(path, 0)),
    ],
    ids=["removed", "cut", "replaced", "spool"],
)
def test_a_damaged_file_is_noticed_at_the_next_write_and_the_advice_works(
    silkline, cli, site, state, expect, tmp_path, output, file, damage
):
    middle, last = Gate(page()), Gate(page())
    site.routes = hub(8) | {"/6": middle, "/7": last}
    command = "crawl", site.url(), *QUICK, "--state", state, "-o", output
    running = silkline.start(*command)
    wait_for_status(state, lambda s: any(each.position == 6 for each in s.duties), "six items")
    damage(tmp_path / file)
    middle.open()
    wait_until(running.process.poll, "it to stop while a page is still awaited", 20)
    last.open()
    said = running.wait(exits=3).stderr
    assert wait_for_status(state, bool, "the status").dropped <= 6
    assert "was removed or changed" in said
    assert ("--fresh" in said) == state.startswith("redis")
    cli.run(*command, *(flag for flag in ("--fresh", "--overwrite") if flag in said))
    expect(site.routes, [output])
