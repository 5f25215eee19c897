"""Workers and Redis die in the middle of a crawl, and every output still has each item once."""

import json
import signal

import pytest

from support.command import OUTPUT, QUICK, paths_of
from support.site import Gate, hub, page, tree
from support.waiting import wait_until


@pytest.mark.timeout(300)
def test_two_of_three_workers_and_redis_are_killed_in_one_crawl(site, silkline, server, collection):
    pages = tree(1500, delay=0.005, text="Some words. " * 40)
    # A gate on the way to each third keeps the crawl from ending before its disasters.
    gates = {path: Gate(pages[path]) for path in ("/1", "/2", "/3")}
    site.routes = pages | gates
    outputs = ("-o", collection.url, "-o", f"{server.url}?key=pages")
    command = (site.url(), "--state", server.url, "--per-host", 24, "--timeout", 100, *outputs)

    owner = silkline.start_crawl(*command)
    wait_until(collection.count, "the first worker to own the outputs")
    second, survivor = silkline.start_crawl(*command), silkline.start_crawl(*command)
    wait_until(lambda: "Joining" in second.stderr and "Joining" in survivor.stderr, "three workers")

    for gate, victim in zip(gates.values(), (owner, server, second), strict=True):
        before = site.count()
        gate.open()
        site.wait_for(before + 150)
        victim.kill()
        if victim is server:
            wait_until(lambda: "out of reach" in survivor.stderr, "the outage to be noticed")
            server.start()

    # MongoDB is very slow on a busy processor.
    assert "Redis is back" in survivor.wait(timeout=240).stderr
    assert silkline.paths(OUTPUT) == sorted(pages)
    assert collection.paths() == sorted(pages)
    assert paths_of(map(json.loads, server.client.lrange("pages", 0, -1))) == sorted(pages)
    assert site.count() < 1900, "only what was in flight or unsettled may be asked for again"


def test_an_owner_that_was_taken_for_dead_wakes_up_harmlessly(site, silkline, server, collection):
    middle, last = Gate(page(*(f"/{n}" for n in range(2, 20)), "/last")), Gate(page())
    site.routes = hub(20) | {"/": page("/1"), "/1": middle, "/last": last}
    command = ("crawl", site.url(), *QUICK, "--state", server.url, "-o", collection.url)
    owner = silkline.start(*command)
    wait_until(collection.count, "the first worker to own the collection")
    heir = silkline.start(*command)
    wait_until(lambda: "Joining" in heir.stderr, "the second worker")

    owner.signal(signal.SIGSTOP)
    middle.open()
    wait_until(lambda: collection.count() == 20, "the second worker to take the collection over")
    owner.signal(signal.SIGCONT)
    last.open()
    owner.wait()
    heir.wait()
    assert collection.paths() == sorted(site.routes)
