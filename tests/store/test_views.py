"""What readers see and steer, and what a fleet adds to a turn."""

from msgspec.structs import replace

from silkline.store.protocol import (
    LATEST,
    SAMPLE,
    SAMPLES,
    SILENCE,
    SPARSE,
    Again,
    Done,
    HostView,
    Record,
    Results,
    Sample,
    Steering,
)
from support.stores import B, done, entry, failed, names, update


async def test_hosts_are_listed_paused_first_and_then_by_what_is_left(worker, clock):
    await worker.add("a1", "a2", "a3", entry("b", B), entry("c", "https://c.test"))
    await worker.tell(update("https://c.test", pause=30, why="busy"))
    first, _ = sorted(await worker.lease(delay=2), key=lambda lease: lease.host)
    await worker.settle(first)
    assert await worker.store.hosts(9) == [
        HostView("c.test", 1, 0, 0, 0, 30, "busy", None),
        HostView("a.test", 2, 0, 1, 2, 0, None, None),
        HostView("b.test", 1, 1, 0, 2, 0, None, None),
    ]
    clock.advance(30)
    assert [host.name for host in await worker.store.hosts(2)] == ["a.test", "b.test"]


async def test_a_host_that_carries_its_pace_into_a_new_run_is_listed(worker):
    await worker.add("a")
    await worker.settle(await worker.one(delay=9))
    await worker.finish()
    await worker.join(run="second", again=True)
    assert await worker.store.hosts(9) == [HostView("a.test", 0, 0, 0, 9, 0, None, None)]


async def test_history_has_one_sample_a_period_and_counts_retries_as_errors(worker, clock):
    await worker.visit("a", done(items=[b"1", b"2"]))
    await worker.visit("b", failed())
    await worker.visit("c", failed(skipped=True))
    await worker.visit("d", Again(60, b"d"))
    began = clock.now
    clock.advance(SAMPLE)
    await worker.turn()
    await worker.turn()
    assert await worker.store.history() == [Sample(began, 0, 0, 0), Sample(clock.now, 1, 2, 2)]


async def test_old_history_is_thinned_but_reaches_back_to_the_start(worker, clock):
    began = clock.now
    for _ in range(SAMPLES + 2 * SPARSE):
        await worker.turn()
        clock.now += SAMPLE
    history = await worker.store.history()
    assert (len(history), history[0].time) == (SAMPLES + 2, began)


async def test_a_pause_stops_every_workers_leasing_until_it_is_lifted(fleet, worker, other):
    await worker.add("a", "b")
    lease = await worker.one(want=1)
    await fleet.reader().store.steer(Steering(paused=True))
    assert (await worker.settle(lease)).totals.done == 1
    await fleet.reader().store.steer(Steering(host="b.test", delay=1))
    assert (await other.lease(), (await (await fleet.join()).snapshot()).paused) == ([], True)
    await fleet.reader().store.steer(Steering(paused=False))
    assert names(await other.lease()) == ["b"]


async def test_a_pause_is_lifted_by_resuming(fleet, worker):
    await worker.store.steer(Steering(paused=True))
    await worker.leave()
    assert not (await (await fleet.join()).snapshot()).paused


async def test_a_steered_delay_takes_the_place_of_the_crawls_until_it_is_put_back(worker, clock):
    await worker.add("a", "b", "c")
    for steered, gap in (5, 5), (0, 0), (None, 1):
        await worker.store.steer(Steering(host="a.test", delay=steered))
        assert (await worker.one(want=1, delay=1)).gap == gap
        assert (await worker.store.hosts(1))[0].delay == steered
        clock.advance(gap)


async def test_links_are_kept_once_each_for_their_target(worker):
    await worker.visit("a", Done(Results(links=[(b"x", "z"), (b"x", "z"), (b"y", "z")])))
    await worker.visit("b", Done(Results(links=[(b"x", "é")])))
    assert (await worker.store.links(b"x"), await worker.store.links(b"?")) == (["z", "é"], [])


async def test_a_share_leaves_slots_for_other_workers(worker, other, clock):
    await worker.add("a", "b", "c", "d", entry("e", B))
    assert sorted(names(await worker.lease(share=2))) == ["a", "b", "e"]
    clock.advance(0)
    turn = await other.turn(want=9, share=2)
    assert (names(turn.leases), turn.workers) == (["c", "d"], 2)


async def test_only_seeds_that_were_not_seen_count_as_new(fleet, worker):
    await worker.visit("a", done(entry("b")))
    seeds = Results(entries=[entry(name) for name in "abcdd"])
    assert (await fleet.reader().turn(seeds=seeds)).new_seeds == 2


async def test_a_saved_harvest_counts_only_for_the_dutys_owner(worker, other):
    duty = replace(await worker.store.claim("out", True), mark=b"mark")
    assert not await other.store.save(duty, Results(records=[Record(b"theirs", ["n"])]))
    assert await worker.store.save(duty, Results(records=[Record(b"mine", ["n"])]))
    assert (await worker.notes(), (await worker.snapshot()).counters) == ([b"mine"], {"n": 1})


async def test_a_store_that_stood_still_costs_no_worker_its_lease(worker, other, clock):
    await worker.add("a")
    lease = await worker.one()
    clock.advance(2 * SILENCE)
    await other.beat(reap=True)
    assert (await worker.settle(lease)).lost == []


async def test_the_latest_items_are_the_last_few_in_order(worker):
    assert await worker.store.latest() == []
    items = [b"%d" % number for number in range(LATEST + 9)]
    await worker.visit("a", done(items=items[:3]))
    assert await worker.store.latest() == items[:3]
    await worker.visit("b", done(items=items[3:]))
    assert await worker.store.latest() == items[-LATEST:]


async def test_the_latest_items_outlast_the_log_but_not_the_run(worker):
    duty = await worker.store.claim("out", True)
    await worker.visit("a", done(items=[b"1", b"2"]))
    await worker.store.save(replace(duty, position=2, done=True))
    assert await worker.store.latest() == [b"1", b"2"]
    assert await worker.finish()
    await worker.join(run="second", again=True)
    assert await worker.store.latest() == []


async def test_the_status_has_the_totals_as_of_the_last_settlement(worker, clock):
    await worker.visit("a", done(items=[b"1", b"2"]))
    clock.advance(1)
    await worker.visit("b", failed())
    settled = clock.now
    clock.advance(60)
    assert (await worker.snapshot()).latest == Sample(settled, 1, 1, 2)


async def test_retrying_failures_has_only_shut_origins_checked(fleet, worker):
    await worker.visit("a", failed(retry=entry("a")))
    await worker.visit(entry("b", B), failed(retry=entry("b", B)))
    await worker.tell(update(shut=True))
    assert await fleet.reader().store.retry_failed() == 2
    checks = {lease.host: lease.needs_probe for lease in await worker.lease()}
    assert checks == {"a.test": True, "b.test": False}


async def test_a_mistaken_delay_can_be_taken_back_at_once(worker, clock):
    await worker.add("a", "b")
    await worker.store.steer(Steering(host="a.test", delay=600))
    await worker.settle(await worker.one(delay=2))
    assert await worker.lease(delay=2) == []
    await worker.store.steer(Steering(host="a.test"))
    clock.advance(1)
    assert await worker.lease(delay=2) == []
    clock.advance(1)
    assert names(await worker.lease(delay=2)) == ["b"]
