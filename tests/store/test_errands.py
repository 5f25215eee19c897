"""A request that is in no queue keeps its host's pace and slots all the same."""

from silkline.store.protocol import Again, Errand, Vacating
from support.stores import A, failed, names, update


def errand(name, **fields):
    return Errand(name.encode(), A, "a.test", **fields)


async def granted(worker, *errands, **fields):
    return (await worker.turn(errands=list(errands), **fields)).errands


async def test_an_errand_takes_a_slot_until_its_page_gives_one_up(worker):
    await worker.add("page", "next")
    page = await worker.one(per_host=1)
    assert not await granted(worker, errand("file"), per_host=1)

    vacating = [Vacating(page.key, page.token)] * 2
    turn = await worker.turn(errands=[errand("file")], vacating=vacating, want=5, per_host=1)
    assert ([each.key for each in turn.errands], turn.leases) == ([b"file"], [])
    assert (turn.totals.active, turn.totals.pending) == (1, 1)

    await worker.settle(page)
    assert not await worker.lease(per_host=1), "the page had no slot left to free"
    await worker.settle(turn.errands[0])
    assert names(await worker.lease(per_host=1)) == ["next"]
    assert (await worker.totals()).done == 2


async def test_errands_and_the_queue_share_one_pace(worker, other, clock):
    await worker.add("page")
    assert await granted(other, errand("first"), delay=1)
    assert not await worker.lease(delay=1)
    turn = await other.turn(errands=[errand("second")], delay=1)
    assert (turn.errands, turn.next_due) == ([], clock.now + 1)
    clock.advance(1)
    await worker.tell(update(pause=5))
    assert not await granted(other, errand("second"), delay=1)
    clock.advance(5)
    assert await granted(other, errand("second"), delay=1)


async def test_one_errand_probes_an_origin_that_is_new(worker):
    (lease,) = await granted(worker, errand("a"), errand("b"))
    assert lease.needs_probe
    (unprobed,) = await granted(worker, errand("c", may_probe=False))
    assert not unprobed.needs_probe


async def test_an_errand_is_never_pending_however_it_ends(worker, other):
    await worker.add("page")
    first, second, _ = await granted(worker, errand("a"), errand("b"), errand("c"))
    await worker.settle(first, Again())
    await worker.settle(second, failed())
    await worker.leave()
    totals = await other.totals()
    assert (totals.pending, totals.active, totals.done, totals.failed) == (1, 0, 0, 1)
    assert names(await other.lease(per_host=1)) == ["page"]
