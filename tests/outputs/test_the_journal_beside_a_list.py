"""What a Redis list remembers, and for how long."""

from contextlib import ExitStack, closing

import pytest

from silkline.errors import OutputUnreachableError
from silkline.outputs.irrevocable import REMEMBERED
from silkline.outputs.protocol import Place
from silkline.outputs.redis_list import RedisList
from silkline.rules.item_log import identified, item_of
from support.waiting import wait_until

PREFIX = "silkline:written:{items}:"
START = Place(0)


def entries(count):
    return identified([b"%d" % number for number in range(count)], b"a page")


@pytest.fixture
def write(server):
    """Open the list anew at a place, and write. Gives the sink and its new place."""
    with ExitStack() as sinks:

        def write(items, place=START, run="run"):
            sink = sinks.enter_context(closing(RedisList(server.url, "items")))
            place = sink.open(run, place)
            for at in range(0, len(items), 777):
                batch = items[at : at + 777]
                place = Place(place.position + len(batch), sink.write(place.position, batch).mark)
            return sink, place

        yield write


def test_it_is_bounded_and_beyond_it_items_are_doubled_rather_than_lost(write, server, caplog):
    log = entries(REMEMBERED + 2000)
    _, early = write(log[:1990])
    _, late = write(log[1990:2000], early)
    write(log[2000:], late)
    keys = server.client.keys(PREFIX + "*")
    assert sum(map(server.client.strlen, keys)) < 810_000
    server.client.delete("items")

    write(log[:1999:-1], late)
    write(log)  # as a second export does
    assert (server.client.llen("items"), caplog.text) == (0, "")
    write(log[:1989:-1], early)
    assert server.client.lrange("items", 0, -1) == list(map(item_of, log[1999:1989:-1]))
    assert "may get 10 items twice" in caplog.text


def test_a_stale_owner_pushes_nothing(write, server):
    log = entries(4)
    stale, place = write(log[:2])
    write(log[2:], place)
    with pytest.raises(OutputUnreachableError):
        stale.write(2, log[2:])
    assert server.client.llen("items") == 4


def test_the_count_that_format_1_kept_still_holds(write, server):
    server.client.set(PREFIX + "run", 3, ex=1000)
    _, place = write([b"2"], Place(1))
    write([b"3", b"4", b"4"], place)
    assert server.client.lrange("items", 0, -1) == [b"4", b"4"]
    assert server.client.ttl(PREFIX + "run") == -1


def test_a_new_run_clears_away_only_those_long_unused(write, server):
    for run in "old", "recent":
        write(entries(600), run=run)
    server.client.set(PREFIX + "old:used", 1)
    write([], run="new")
    wait_until(lambda: not server.client.keys(PREFIX + "old*"), "the old run's keys to go")
    write(entries(600), run="recent")
    assert server.client.llen("items") == 1200
