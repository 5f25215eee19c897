"""Joining, finishing, and what one run leaves to the next."""

import pytest
from msgspec.structs import replace

from silkline.report import Totals
from silkline.store.protocol import Finishing, Joined, SiteTally, Snapshot
from support.stores import A, done, failed, names, update


async def test_a_crawl_that_nobody_joined_is_empty(fleet):
    assert await fleet.reader().snapshot() == Snapshot()


async def test_the_first_worker_begins_the_next_joins_and_a_later_one_resumes(fleet, worker, other):
    run = worker.joined.run
    assert (worker.joined.how, other.joined) == ("began", Joined("joined", run))
    await worker.add("a")
    await worker.leave()
    await other.leave()
    later = await fleet.join()
    assert (later.joined, names(await later.lease())) == (Joined("resumed", run), ["a"])


async def test_status_has_the_last_terms_and_the_outputs_of_every_run(fleet):
    await (await fleet.join(terms=b"old", outputs=["a"])).finish()
    await fleet.join(terms=b"new", outputs=["b"], again=True)
    snapshot = await fleet.reader().snapshot()
    assert (snapshot.definition, snapshot.terms, snapshot.outputs) == (b"crawl", b"new", ["a", "b"])


@pytest.mark.parametrize("terms", [{}, {"again": True}, {"fresh": True}])
async def test_a_different_crawl_is_refused_and_changes_nothing(fleet, worker, terms):
    await worker.finish()
    before = await worker.snapshot()
    stranger = await fleet.join(definition=b"other", outputs=["x"], terms=b"x", **terms)
    assert (stranger.joined.how, await worker.snapshot()) == ("different", before)


async def test_a_run_cannot_finish_with_a_request_pending_or_leased(worker):
    await worker.add("a")
    assert not await worker.finish()
    lease = await worker.one()
    assert not await worker.finish()
    await worker.settle(lease)
    assert await worker.finish(b"good")
    snapshot = await worker.snapshot()
    assert (snapshot.finished, snapshot.verdict) == (True, b"good")


async def test_a_run_cannot_finish_with_an_item_that_was_not_judged(worker):
    await worker.visit("a", done(items=[b"1"]))
    assert not await worker.store.finish(Finishing(b"verdict", items=0))


async def test_a_run_cannot_finish_until_owned_duties_are_done_and_caught_up(worker, other):
    await worker.visit("a", done(items=[b"1"]))
    seeds, out = await other.store.claim("seeds", False), await other.store.claim("out", True)
    await other.store.save(replace(out, done=True, position=1))
    assert not await worker.finish()
    await other.store.save(replace(seeds, done=True))
    await other.store.save(replace(out, done=True, position=0))
    assert not await worker.finish()
    await other.store.save(replace(out, done=True, position=1))
    assert await worker.finish()


async def test_a_duty_with_no_owner_does_not_keep_a_run_open(worker, other):
    await other.store.claim("out", True)
    await other.leave()
    assert await worker.finish()


async def test_the_first_verdict_stands_unless_it_is_replaced(worker, other):
    assert await worker.finish(b"first")
    assert await other.finish(b"second")
    assert (await worker.snapshot()).verdict == b"first"
    assert await other.finish(b"third", replace=True)
    assert (await worker.snapshot()).verdict == b"third"


async def test_only_a_new_seed_reopens_a_finished_run(worker):
    await worker.visit("a")
    await worker.finish()
    await worker.seed("a")
    assert (await worker.snapshot()).finished
    await worker.seed("b")
    assert not (await worker.snapshot()).finished


async def test_again_resumes_an_unfinished_run(fleet, worker):
    await worker.add("a")
    await worker.leave()
    assert (await fleet.join(again=True)).joined == Joined("resumed", worker.joined.run)


@pytest.mark.parametrize("how", ["again", "fresh"])
async def test_a_new_run_starts_empty_and_once_for_workers_that_start_together(fleet, worker, how):
    await worker.visit("a", failed(items=[b"1"]), counters={"n": 1}, cookies={b"c": b"1"})
    await worker.tell(update(robots=b"rules"))
    await worker.store.save(replace(await worker.store.claim("out", True), position=1, done=True))
    assert await worker.finish()
    await worker.leave()
    first, second = await fleet.join(**{how: True}), await fleet.join(**{how: True})
    assert (first.joined.how, second.joined) == ("began", Joined("joined", first.joined.run))
    assert first.joined.run != worker.joined.run
    snapshot = await first.snapshot()
    assert (snapshot.totals, snapshot.counters, snapshot.duties) == (Totals(), {}, [])
    assert not snapshot.finished
    assert await first.notes() == await first.store.items(0, 9) == []
    assert (await first.store.robots(A), (await first.turn()).cookies) == (b"", {})
    await first.seed("a")
    assert (await first.one()).needs_probe


async def test_fresh_joins_a_living_worker_and_discards_nothing(fleet, worker):
    await worker.add("a")
    late = await fleet.join(fresh=True)
    assert (late.joined.how, names(await late.lease())) == ("joined", ["a"])


async def test_fresh_replaces_a_different_crawl_with_its_verdict_and_baseline(fleet, worker):
    await worker.finish(healthy_items=5)
    await worker.leave()
    snapshot = await (await fleet.join(definition=b"other", fresh=True)).snapshot()
    assert (snapshot.definition, snapshot.verdict, snapshot.baseline) == (b"other", None, 0)


@pytest.mark.parametrize(("delay", "pause"), [(5, 0), (0, 5)])
async def test_a_host_keeps_its_pace_and_pause_from_run_to_run(fleet, worker, clock, delay, pause):
    await worker.add("a")
    await worker.one(delay=delay)
    await worker.tell(update(pause=pause))
    await worker.leave()
    heir = await fleet.join(fresh=True)
    await heir.add("a")
    assert await heir.lease() == []
    clock.advance(5)
    assert names(await heir.lease(per_host=1)) == ["a"]


async def test_a_worker_of_an_earlier_run_cannot_touch_the_new_one(fleet, worker):
    await worker.finish()
    heir = await fleet.join(again=True)
    await heir.visit("a", failed(items=[b"1"]))
    await worker.seed("stale")
    assert (await worker.turn(halt="stop", want=1)).gone
    assert await worker.store.items(0, 9) == []
    assert not (await worker.store.claim("out", True)).mine
    assert not await worker.finish()
    snapshot = await heir.snapshot()
    assert (snapshot.totals.pending, snapshot.halt, snapshot.duties) == (0, None, [])


async def test_the_baseline_is_the_last_healthy_run_before_this_one(fleet):
    baselines = []
    for healthy_items in (10, None, 7, None):
        worker = await fleet.join(again=True)
        await worker.finish(healthy_items=healthy_items)
        baselines.append((await worker.snapshot()).baseline)
    assert baselines == [0, 10, 10, 7]


async def test_clear_keeps_only_the_verdict_the_outputs_and_the_next_baseline(fleet):
    worker, other = await fleet.join(outputs=["out"]), await fleet.join()
    await worker.visit("a", failed(items=[b"1"]), counters={"n": 1})
    assert await worker.finish(b"good", healthy_items=1, clear=True)
    reader = fleet.reader()
    snapshot = await reader.snapshot()
    assert (snapshot.finished, snapshot.cleared, snapshot.verdict) == (True, True, b"good")
    assert (snapshot.outputs, snapshot.counters, snapshot.totals) == (["out"], {}, Totals())
    assert await reader.store.items(0, 9) == await reader.notes() == []
    assert (await other.turn()).gone
    assert (await fleet.join()).joined.how == "cleared"
    heir = await fleet.join(again=True)
    assert (heir.joined.how, (await heir.snapshot()).baseline) == ("began", 1)


async def test_memos_outlast_a_run_but_tallies_do_not(fleet, worker):
    await worker.visit("a", site=SiteTally("a.test", items=2))
    await worker.visit("b", site=SiteTally("a.test", failures=1))
    assert (await worker.store.sites(0))[1] == [SiteTally("a.test", 2, 1)]
    await worker.turn(memos={"page": b"1"})
    assert await worker.finish(memos={"baseline": b"2"})
    await worker.leave()
    heir = await fleet.join(again=True)
    assert [await heir.store.memo(name) for name in ("page", "baseline")] == [b"1", b"2"]
    assert await heir.store.sites(0) == (0, [])
    assert await heir.finish(clear=True, memos={"baseline": b"3"})
    assert [await heir.store.memo(name) for name in ("page", "baseline")] == [b"", b"3"]
    await heir.leave()
    assert await (await fleet.join(fresh=True)).store.memo("baseline") == b""
