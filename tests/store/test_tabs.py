"""Requests that need a tab go only to a worker that has one, and hold up no others."""

from support.stores import B, entry, names, update


def tabbed(name, *origin, **fields):
    return entry(name, *origin, needs_tab=True, **fields)


async def test_with_tabs_to_spare_the_order_is_the_usual_one(worker):
    await worker.add(tabbed("a"), "b", tabbed("first", priority=1), "c", tabbed("d"))
    leases = await worker.lease(tabs=9)
    assert names(leases) == ["first", "a", "b", "c", "d"]
    assert [lease.needs_tab for lease in leases] == [True, True, False, False, True]


async def test_plain_requests_pass_and_the_rest_go_to_whoever_has_a_tab(worker, other):
    await worker.add(*map(tabbed, "abc"), "plain")
    assert names(await worker.lease(tabs=1)) == ["a", "plain"]
    await worker.add(tabbed("d", B))
    assert (await worker.turn(want=9)).next_due is None
    assert sorted(names(await other.lease(tabs=9))) == ["b", "c", "d"]


async def test_a_level_that_waits_for_a_tab_is_not_passed_and_not_forgotten(fleet):
    worker = await fleet.join(by_depth=True)
    await worker.add(tabbed("deep", depth=3), entry("plain", depth=2))
    await worker.seed(tabbed("deep", depth=1))
    assert await worker.lease() == []
    lease = await worker.one(tabs=1)
    assert (lease.payload, lease.depth, lease.needs_tab) == (b"deep", 1, True)


async def test_a_pause_can_be_read_even_for_a_host_with_no_queue(worker, other, clock):
    await worker.tell(update(B, pause=5))
    clock.advance(2)
    assert round(await other.store.paused_for("b.test")) == 3
    assert await other.store.paused_for("a.test") == 0
    clock.advance(3)
    assert await other.store.paused_for("b.test") == 0
