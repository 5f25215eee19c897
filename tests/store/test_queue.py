"""What is queued, in what order it comes out, and what settling commits."""

import pytest

from silkline.report import Totals
from silkline.store.protocol import Again, Moved, Record, Results
from support.stores import A_PLAIN, B, done, ended, entry, failed, names


async def test_a_key_is_queued_once_whether_waiting_leased_or_done(worker, other):
    await worker.add("a", "a")
    await other.seed("a")
    lease = await worker.one()
    await other.seed("a")
    await worker.settle(lease, done(entry("a")))
    await other.seed("a")
    assert await other.totals() == Totals(done=1, pages=1)


async def test_an_unfiltered_request_is_queued_although_seen(worker):
    await worker.visit("a")
    await worker.seed(entry("a", filtered=False))
    assert names(await worker.lease()) == ["a"]


async def test_higher_priority_goes_first_and_equals_in_order_of_arrival(worker):
    await worker.add(entry("low", priority=-(2**30)), "z", "b", entry("high", priority=2**30), "m")
    assert names(await worker.lease()) == ["high", "z", "b", "m", "low"]


async def test_a_request_is_leased_to_one_worker_who_gets_no_more_than_it_wants(worker, other):
    await worker.add("a", "b", "c")
    assert await worker.lease(0) == []
    assert names(await worker.lease(2)) == ["a", "b"]
    assert names(await other.lease()) == ["c"]
    assert await other.totals() == Totals(active=3)


async def test_one_turn_commits_a_page_and_leases_its_links(worker):
    await worker.add("a")
    page = ended(await worker.one(), done(entry("b", depth=1), items=[b"1"]), counters={"n": 2})
    turn = await worker.turn(page, counters={"n": 1}, want=5)
    assert [(each.key, each.depth) for each in turn.leases] == [(b"b", 1)]
    assert turn.totals == Totals(active=1, done=1, items=1, pages=1)
    assert (await worker.snapshot()).counters == {"n": 3}


async def test_the_item_log_is_in_order_of_commit_and_read_from_any_position(fleet, worker, other):
    await worker.visit("a", done(items=[b"1", b"1"]))
    await other.visit("b", failed(items=[b"2"]))
    await worker.turn(seeds=Results(items=[b"3"]))
    store = fleet.reader().store
    assert await store.items(0, 10) == [b"1", b"1", b"2", b"3"]
    assert await store.items(2, 1) == [b"2"]
    assert await store.items(4, 10) == []


@pytest.mark.parametrize(("depths", "expected"), [((5, 2), 2), ((2, 5), 2)])
async def test_a_waiting_request_keeps_the_least_depth_offered(worker, depths, expected):
    await worker.add(*(entry("a", depth=depth) for depth in depths))
    assert (await worker.one()).depth == expected


async def test_depth_is_lowered_while_a_request_waits_for_a_retry(worker, clock):
    await worker.add(entry("a", depth=5))
    await worker.settle(await worker.one(), Again(3))
    await worker.seed(entry("a", depth=1))
    assert await worker.lease() == []
    clock.advance(3)
    assert (await worker.one()).depth == 1


async def test_depth_does_not_order_requests_unless_asked(worker):
    await worker.add(entry("deep", depth=5), "shallow")
    assert names(await worker.lease()) == ["deep", "shallow"]


async def test_by_depth_a_level_of_a_host_ends_before_the_next_on_any_origin(fleet):
    worker, other = await fleet.join(by_depth=True), await fleet.join(by_depth=True)
    await worker.add(entry("deep", depth=1, priority=9), entry("plain", A_PLAIN, depth=1), "top")
    top = await worker.one()
    assert top.key == b"top"
    assert await other.lease() == []
    await worker.settle(top)
    assert sorted(names(await other.lease())) == ["deep", "plain"]


async def test_by_depth_hosts_do_not_wait_for_each_other(fleet):
    worker = await fleet.join(by_depth=True)
    await worker.add("a", entry("b", B, depth=3))
    assert sorted(names(await worker.lease())) == ["a", "b"]


async def test_by_depth_a_delayed_retry_holds_back_the_next_level(fleet, clock):
    worker = await fleet.join(by_depth=True)
    await worker.add("top", entry("deep", depth=1))
    await worker.settle(await worker.one(), Again(2))
    assert await worker.lease() == []
    clock.advance(2)
    await worker.settle(await worker.one(), failed())
    assert names(await worker.lease()) == ["deep"]


async def test_by_depth_a_lowered_request_passes_the_barrier_with_its_priority(fleet):
    worker = await fleet.join(by_depth=True)
    await worker.add("top", entry("deep", depth=4, priority=1))
    await worker.one()
    assert await worker.lease() == []
    await worker.seed("second", "deep")
    assert names(await worker.lease()) == ["deep", "second"]


async def test_a_request_given_back_returns_to_its_place(worker):
    await worker.add("a", "b")
    turn = await worker.settle(await worker.one(want=1), Again())
    assert turn.totals == Totals(pending=2)
    assert names(await worker.lease()) == ["a", "b"]


async def test_a_delayed_retry_waits_in_the_store_and_delays_no_other(worker, other, clock):
    await worker.add("a", "b")
    await worker.settle(await worker.one(want=1), Again(5, b"second try"))
    turn = await other.turn(want=9)
    assert names(turn.leases) == ["b"]
    assert turn.next_due - clock.now == pytest.approx(5, abs=0.001)
    clock.advance(4.9)
    assert await other.lease() == []
    clock.advance(0.1)
    lease = await other.one()
    assert (lease.key, lease.payload, lease.crashes) == (b"a", b"second try", 0)


async def test_nothing_is_due_in_an_empty_queue(worker, clock):
    await worker.visit("a")
    turn = await worker.turn(want=1)
    assert (turn.now, turn.next_due) == (clock.now, None)


async def test_a_moved_request_goes_on_as_its_target_and_counts_once(worker):
    await worker.add("old")
    turn = await worker.settle(await worker.one(), Moved(entry("new", B)))
    assert turn.totals == Totals(pending=1)
    await worker.seed("old", entry("new", B))
    lease = await worker.one()
    assert (lease.key, lease.origin, lease.host) == (b"new", B, "b.test")
    assert await worker.totals() == Totals(active=1)


async def test_a_move_to_a_key_that_another_holds_merges_and_lowers_its_depth(worker):
    await worker.add("old", entry("new", depth=3))
    turn = await worker.settle(await worker.one(want=1), Moved(entry("new")))
    assert turn.totals == Totals(pending=1, done=1)
    assert (await worker.one()).depth == 0


async def test_a_move_to_a_page_that_is_done_merges(worker):
    await worker.visit("new")
    turn = await worker.visit("old", Moved(entry("new")))
    assert turn.totals == Totals(done=2, pages=1)


async def test_a_key_that_was_given_up_can_be_taken(worker):
    await worker.add("a")
    for target in ("a", "b", "a"):
        await worker.settle(await worker.one(), Moved(entry(target)))
    assert names(await worker.lease()) == ["a"]


async def test_two_requests_that_move_to_each_other_leave_one_alive(worker):
    await worker.add("a", "b")
    a, b = await worker.lease()
    turn = await worker.turn(ended(a, Moved(entry("b"))), ended(b, Moved(entry("a"))))
    assert turn.totals == Totals(pending=1, done=1)


async def test_an_unfiltered_move_never_merges(worker):
    await worker.visit("new")
    await worker.visit("old", Moved(entry("new", filtered=False)))
    assert names(await worker.lease()) == ["new"]


async def test_max_pages_counts_pages_and_every_workers_leases(worker, other):
    await worker.add(*"abcde")
    a, b = await worker.lease(max_pages=2)
    assert await other.lease(max_pages=2) == []
    await worker.turn(ended(a), ended(b, failed()))
    await other.settle(await other.one(max_pages=2), failed(items=[b"from an errback"]))
    assert await other.lease(max_pages=2) == []
    assert await other.lease(max_pages=1) == []
    assert names(await other.lease(max_pages=3)) == ["d"]


async def test_failed_and_skipped_requests_are_listed_and_counted_apart(worker):
    await worker.visit("a", failed(b"broken", ["failed/http"]))
    await worker.visit("b", failed(b"forbidden", ["skipped/robots"], skipped=True))
    assert await worker.notes() == [b"broken"]
    assert await worker.notes(skipped=True) == [b"forbidden"]
    assert await worker.totals() == Totals(failed=1, skipped=1)
    assert (await worker.snapshot()).counters == {"failed/http": 1, "skipped/robots": 1}


async def test_records_are_read_a_page_at_a_time(worker):
    records = [Record(b"%d" % n, [], skipped=n == 1) for n in range(4)]
    await worker.turn(seeds=Results(records=records))
    first = await worker.store.records(False, 0, 2)
    rest = await worker.store.records(False, first[-1][0], 2)
    assert [note for _, note in first + rest] == [b"0", b"2", b"3"]


async def test_a_record_with_a_key_is_dropped_once_that_is_seen(worker):
    records = [Record(key, ["n"], skipped=True, key=key) for key in (b"x", b"x")]
    await worker.visit("a", done(records=records))
    turn = await worker.visit(entry("b", B), done(records=records))
    assert await worker.notes(skipped=True) == [b"x"]
    assert (turn.totals.skipped, (await worker.snapshot()).counters) == (1, {"n": 1})


@pytest.mark.parametrize("filtered", [False, True])
async def test_retry_failed_queues_what_it_can_and_takes_back_its_counts(worker, filtered):
    await worker.visit("a", failed(b"a", ["n", "m"], retry=entry("a", filtered=filtered)))
    await worker.visit("b", failed(b"final", ["n"]))
    await worker.visit("c", failed(b"skipped", skipped=True, retry=entry("c")))
    assert await worker.finish()
    assert [await worker.store.retry_failed() for _ in range(2)] == [1, 0]
    snapshot = await worker.snapshot()
    assert snapshot.totals == Totals(pending=1, failed=1, skipped=1)
    assert (snapshot.counters, snapshot.finished) == ({"n": 1}, False)
    assert await worker.notes() == [b"final"]
    assert names(await worker.lease()) == ["a"]


async def test_a_retry_under_the_key_that_failed_can_move_to_that_page_again(worker):
    await worker.visit("old", Moved(entry("new")))
    await worker.settle(await worker.one(), failed(retry=entry("new", filtered=False)))
    await worker.store.retry_failed()
    await worker.settle(await worker.one(), Moved(entry("new")))
    assert names(await worker.lease()) == ["new"]
