"""Slots, pace and pauses of a host; checks, holds and news of an origin."""

from itertools import pairwise

import pytest

from silkline.store.protocol import Again, HostUpdate
from support.stores import A_PLAIN, FOREVER, A, B, ended, entry, names, update


async def test_a_hosts_slots_are_shared_by_workers_and_origins(worker, other):
    await worker.add("a", "b")
    a, _ = await worker.lease(per_host=2)
    await other.add(entry("plain", A_PLAIN), entry("elsewhere", B))
    assert names(await other.lease(per_host=2)) == ["elsewhere"]
    await worker.settle(a)
    assert names(await other.lease(per_host=2)) == ["plain"]


async def test_pace_holds_across_workers_and_origins(worker, other, clock):
    await worker.add("a", entry("plain", A_PLAIN))
    await worker.one(delay=2)
    turn = await other.turn(want=9, delay=2)
    assert turn.leases == []
    assert turn.next_due - clock.now == pytest.approx(2, abs=0.001)
    clock.advance(1.9)
    assert await other.lease(delay=2) == []
    clock.advance(0.1)
    assert (await other.one(delay=2)).gap == 2


async def test_idle_time_is_not_saved_up_for_a_burst(worker, clock):
    await worker.add(*"abc")
    await worker.one(delay=1)
    clock.advance(5)
    assert names(await worker.lease(delay=1)) == ["b"]


async def test_origins_of_one_host_take_turns(worker, clock):
    await worker.add("a", "b", entry("c", A_PLAIN), entry("d", A_PLAIN))
    served = []
    for _ in range(4):
        served.append((await worker.one(delay=1)).origin)
        await worker.lease(delay=1)
        clock.advance(1)
    assert served in ([A, A_PLAIN] * 2, [A_PLAIN, A] * 2)


async def test_a_busy_host_does_not_starve_another(worker, clock):
    await worker.add(*"abcdef", entry("x", B))
    hosts = set()
    for _ in range(3):
        clock.advance(0)
        hosts.add((await worker.one(want=1)).host)
    assert hosts == {"a.test", "b.test"}


async def test_a_late_start_moves_the_hosts_next_one(worker, clock):
    await worker.add("a", "b")
    await worker.settle(await worker.one(delay=1), next_start=clock.now + 3)
    clock.advance(2.9)
    assert await worker.lease(delay=1) == []
    clock.advance(0.1)
    assert names(await worker.lease(delay=1)) == ["b"]


async def test_a_request_that_was_not_sent_refunds_its_booking(worker, other):
    await worker.add("a", "b")
    await worker.settle(await worker.one(delay=5), next_start=None)
    assert names(await other.lease(delay=5)) == ["b"]


async def test_a_refund_does_not_undo_a_later_booking(worker, clock):
    await worker.add(*"abc")
    first = await worker.one(delay=1)
    clock.advance(1)
    await worker.one(delay=1)
    await worker.settle(first, next_start=None)
    assert await worker.lease(delay=1) == []


async def test_a_refund_does_not_undo_another_requests_late_start(worker, clock):
    await worker.add(*"abc")
    first = await worker.one(delay=1)
    clock.advance(1)
    second = await worker.one(delay=1)
    await worker.settle(first, next_start=clock.now + 0.5)
    await worker.settle(second, next_start=None)
    assert await worker.lease(delay=1) == []
    clock.advance(0.5)
    assert names(await worker.lease(delay=1)) == ["c"]


@pytest.mark.parametrize(("gap", "delay"), [(3, 1), (1, 3)])
async def test_the_longer_of_gap_and_delay_sets_the_pace(worker, clock, gap, delay):
    await worker.add("a", "b")
    await worker.tell(update(gap=gap))
    assert (await worker.one(delay=delay)).gap == 3
    clock.advance(2.9)
    assert await worker.lease(delay=delay) == []
    clock.advance(0.1)
    assert names(await worker.lease(delay=delay)) == ["b"]


async def test_a_pause_stops_the_whole_host_and_is_never_shortened(worker, other, clock):
    await worker.add("a", entry("plain", A_PLAIN), entry("b", B))
    await worker.tell(update(pause=5), update(pause=1))
    assert names(await other.lease()) == ["b"]
    clock.advance(4.9)
    assert await other.lease() == []
    clock.advance(0.1)
    assert sorted(names(await other.lease())) == ["a", "plain"]


async def test_a_pause_applies_to_its_own_batch_and_outlasts_a_refund(worker):
    await worker.add("a", "b")
    lease = await worker.one(want=1)
    assert await worker.lease(updates=[update(pause=5)]) == []
    await worker.settle(lease, Again(), next_start=None)
    assert await worker.lease() == []


async def test_a_hold_stops_only_its_origin(worker, clock):
    await worker.add("a", entry("plain", A_PLAIN))
    await worker.tell(update(hold=5), update())
    assert names(await worker.lease()) == ["plain"]
    clock.advance(5)
    assert names(await worker.lease()) == ["a"]


async def test_a_new_origin_gets_one_check_before_any_page(worker, other):
    await worker.seed("a", "b")
    check = await worker.one()
    assert (check.needs_probe, check.condition) == (True, b"")
    await other.seed("c")
    assert await other.lease() == []
    await worker.tell(update(condition=b"open", open_for=FOREVER))
    await worker.settle(check, Again())
    leases = await other.lease()
    assert names(leases) == ["a", "b", "c"]
    assert {(each.needs_probe, each.condition) for each in leases} == {(False, b"open")}


async def test_a_check_that_opens_nothing_is_followed_by_another_at_the_hosts_pace(worker, clock):
    await worker.seed("a", "b")
    await worker.settle(await worker.one(delay=1), Again())
    assert await worker.lease(delay=1) == []
    clock.advance(1)
    assert (await worker.one(delay=1)).needs_probe


async def test_a_check_is_due_again_when_the_origins_time_runs_out(worker, clock):
    await worker.add(*"abc")
    await worker.tell(update(open_for=5), update(open_for=None))
    assert not (await worker.one(want=1)).needs_probe
    clock.advance(5)
    assert (await worker.one()).needs_probe


async def test_a_check_via_another_host_takes_that_hosts_slot(worker):
    await worker.add(entry("b", B))
    busy = await worker.one()
    await worker.seed("a")
    await worker.tell(update(via="b.test"))
    assert await worker.lease(per_host=1) == []
    await worker.settle(busy)
    check = await worker.one(per_host=1)
    assert (check.needs_probe, check.origin, check.host) == (True, A, "b.test")
    await worker.seed(entry("c", B))
    assert await worker.lease(per_host=1) == []
    await worker.tell(update(open_for=FOREVER))
    await worker.settle(check, Again())
    leases = await worker.lease(per_host=1)
    assert {(each.key, each.host) for each in leases} == {(b"a", "a.test"), (b"c", "b.test")}


async def test_via_never_books_a_page_on_another_host(worker):
    await worker.add("a")
    await worker.tell(update(via="b.test"))
    assert (await worker.one()).host == "a.test"


async def test_only_the_pause_of_a_stale_notice_applies(worker, clock):
    await worker.add(*"abc")
    version = (await worker.one(want=1)).version
    await worker.tell(update(A, version, b"first"))
    await worker.tell(update(A, version, b"late", pause=1, hold=9, gap=9, open_for=0, robots=b"x"))
    assert await worker.lease() == []
    clock.advance(1)
    b, _ = await worker.lease()
    assert (b.condition, b.gap, b.needs_probe) == (b"first", 0, False)
    assert b.version != version
    assert await worker.store.robots(A) == b""


@pytest.mark.parametrize("order", [(b"good", b"bad"), (b"bad", b"good")])
async def test_bad_news_wins_over_good_news_that_crossed_it(worker, order):
    await worker.add("a", "b")
    version = (await worker.one(want=1)).version
    await worker.tell(*(update(A, version, news, good=news == b"good") for news in order))
    assert (await worker.one()).condition == b"bad"


async def test_a_notice_with_no_version_always_applies(worker):
    await worker.add("a")
    await worker.tell(update(condition=b"first"), update(condition=b"second"))
    assert (await worker.one()).condition == b"second"


async def test_robots_txt_is_that_of_the_last_notice_with_one(worker, other):
    await worker.add("a")
    await worker.tell(update(robots=b"old"), update(robots=b"new"), update())
    assert [await other.store.robots(each) for each in (A, A_PLAIN)] == [b"new", b""]
    await worker.tell(update(robots=b""))
    assert await other.store.robots(A) == b""


async def test_a_worker_that_joins_has_only_shut_origins_checked(fleet, worker):
    await worker.add("a", "b", entry("c", B))
    await worker.tell(update(shut=True))
    leases = await (await fleet.join()).lease()
    assert {(each.origin, each.needs_probe) for each in leases} == {(A, True), (B, False)}


async def test_a_slowdown_binds_every_worker_and_a_stale_recovery_does_not_undo_it(
    worker, other, clock
):
    await worker.add("1", "2", "3", "4")
    first, second = await worker.lease(want=2)
    slowdown = HostUpdate(first.host, first.host_version, 2.0, 1, "it timed out")
    recovery = HostUpdate(second.host, second.host_version, 0.0, 0)
    await worker.turn(ended(first), host_updates=[slowdown, recovery])
    assert await other.lease() == []
    await worker.settle(second)
    third = await other.one()
    assert (third.gap, third.slowed, third.slots) == (2.0, 2.0, 1)
    (view,) = await other.store.hosts(9)
    assert (view.slowed, view.slots) == ("it timed out", 1)
    await other.turn(host_updates=[HostUpdate(third.host, third.host_version, 0.0, 0)])
    clock.advance(2)
    assert names(await worker.lease()) == ["4"]
    assert (await other.store.hosts(9))[0].slowed is None


async def test_many_origins_of_one_host_are_all_served_at_about_its_pace(worker, clock):
    await worker.add(*(entry(str(port), f"https://a.test:{port}") for port in range(1, 41)))
    began, served = clock.now, []
    while len(served) < 40:
        turn = await worker.turn(want=9, delay=1)
        served += [clock.now for _ in turn.leases]
        turn = await worker.turn(*map(ended, turn.leases), want=0)
        clock.advance(0.25)
    assert min(after - before for before, after in pairwise(served)) >= 1
    assert served[-1] - began < 45
