"""`kill -9` during the crawl or the build, alone or in a fleet."""

import os
import signal

import pytest

from support.command import QUICK
from support.fleets import wait_for_status, wait_for_workers
from support.readers import BUILT, FILES, into, names_in, read
from support.site import Gate, page, tree
from support.waiting import wait_until

SPOOLS = {f".{name}.spool" for name in BUILT}
# Many columns make a build that takes a while out of a spool that is small.
WIDE = "({'n': n, f'column {n}': 1} for n in range(1200))"


def wait_for_items(state, count):
    def written(status):
        positions = [duty.position for duty in status.duties if duty.output]
        return len(positions) == len(FILES) and min(positions) >= count

    wait_for_status(state, written, f"{count} items in each output")


def test_two_kills_lose_and_double_nothing_in_any_format(
    silkline, cli, site, state, expect, tmp_path
):
    site.routes = tree(240, delay=0.005, text="Some words. " * 20)
    site.routes["/239"] = last = Gate(page())
    command = "crawl", site.url(), *QUICK, "--state", state, *into(*FILES)
    for moment in (60, 160):
        crawl = silkline.start(*command)
        site.wait_for(moment)
        crawl.kill()
    last.open()
    cli.run(*command)
    expect(site.routes)
    assert names_in(tmp_path) == set(FILES) | (SPOOLS if "redis" in state else set())


def test_another_worker_takes_over_every_file(silkline, site, server, expect, tmp_path):
    site.routes = tree(150)
    site.routes["/20"] = gate = Gate(site.routes["/20"])
    command = "crawl", site.url(), *QUICK, "--state", server.url, "--no-persist", *into(*FILES)
    owner = silkline.start(*command)
    wait_for_items(server.url, 100)
    heirs = [silkline.start(*command) for _ in range(2)]
    wait_for_workers(server.url, 3)
    owner.kill()
    gate.open()
    for heir in heirs:
        heir.wait()
    expect(site.routes)
    assert names_in(tmp_path) == set(FILES)


def test_a_kill_during_the_build_leaves_no_half_file(silkline, cli, spider_of, tmp_path):
    command = "run", spider_of(WIDE), "-o", "out.csv"
    crawl = silkline.start(*command)
    wait_until(lambda: any(tmp_path.glob(".out.csv.building-*")), "the build")
    crawl.kill()
    assert not (tmp_path / "out.csv").exists()

    cli.run(*command)
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert [line.partition(",")[0] for line in lines[1:]] == list(map(str, range(1200)))
    assert names_in(tmp_path) == {"out.csv"}


@pytest.mark.parametrize("damage", [os.unlink, lambda path: path.write_text('{"url": "/x"}\n')])
def test_a_spool_damaged_during_the_crawl_is_never_built_from(
    silkline, cli, site, expect, tmp_path, damage
):
    # A page is kept waiting, since a crawl that is ending may mend the spool by itself.
    site.routes = tree(5) | {"/3": (gate := Gate(page())), "/4": (last := Gate(page()))}
    command = "crawl", site.url(), *QUICK, "-o", "out.json"
    spool = tmp_path / ".out.json.spool"
    crawl = silkline.start(*command)
    wait_until(lambda: spool.exists() and spool.stat().st_size, "items in the spool")
    damage(spool)
    gate.open()
    assert "was removed or changed" in crawl.wait(exits=3).stderr
    assert not (tmp_path / "out.json").exists()

    last.open()
    cli.run(*command)
    expect(site.routes, ["out.json"])
    assert names_in(tmp_path) == {"out.json"}


def test_a_signal_leaves_the_items_so_far_readable(silkline, site, tmp_path):
    site.routes = tree(5) | {"/4": Gate(page())}
    state = tmp_path / "state.db"
    crawl = silkline.start("crawl", site.url(), *QUICK, "--state", state, *into(*FILES))
    wait_for_items(state, 4)
    crawl.signal(signal.SIGTERM)
    crawl.wait(exits=143)
    assert [len(read(tmp_path / name)) for name in FILES] == [4] * len(FILES)
