"""`--cache` asks a site only once."""

import pytest

from silkline import Retry, Spider
from support.site import Reply, hub, in_turn, page, redirect


class Walk(Spider):
    def parse(self, response):
        if response.text == "oops":
            raise Retry
        yield {"url": response.url}
        yield from response.follow_all()


def test_a_second_run_asks_nothing_and_waits_for_no_delay(site, run):
    site.routes = hub(30) | {"/1": redirect("/2"), "/3": Reply(404)}
    first = run(Walk, "/", cache="cache")
    site.forget()
    second = run(Walk, "/", cache="cache", again=True, delay=2)
    assert (site.count(), second.items) == (0, first.items)
    assert second.seconds < 20


@pytest.mark.parametrize("trouble", [Reply(500), "oops"], ids=["500", "Retry"])
def test_the_good_reply_is_the_one_that_is_kept(site, run, trouble):
    site.routes["/"] = in_turn(trouble, page())
    assert [run(Walk, "/", cache="cache", again=True).items for _ in range(2)] == [1, 1]
    assert site.count("/") == 2


def test_a_damaged_entry_is_asked_for_again(site, run, tmp_path):
    site.routes["/"] = page()
    run(Walk, "/", cache="cache")
    for entry in tmp_path.glob("cache/*/*"):
        entry.write_bytes(entry.read_bytes()[:9])
    assert run(Walk, "/", cache="cache", again=True).items == 1
    assert site.count("/") == 2
