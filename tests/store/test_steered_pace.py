"""A faster pace holds at once, whatever was booked under a slower one."""

import pytest

from silkline.store.protocol import HostUpdate, Steering, Vacating
from support.stores import A_PLAIN, FOREVER, entry, update


async def steer(worker, *delays):
    for delay in delays:
        await worker.store.steer(Steering(host="a.test", delay=delay))


async def is_next_due_in(seconds, worker, clock):
    clock.advance(seconds - 0.1)
    too_soon = await worker.lease(delay=2)
    clock.advance(0.1)
    return not too_soon and len(await worker.lease(delay=2)) == 1


@pytest.mark.parametrize(
    ("later", "gap"), [((900, None), 2), ((900, 5), 5), ((300, 900, 1), 1), ((900,), 600)]
)
async def test_the_booked_gap_is_cut_after_any_number_of_changes(fleet, worker, clock, later, gap):
    await worker.add("a", "b")
    await steer(worker, 600)
    await worker.settle(await worker.one(delay=2), next_start=clock.now + 600)
    assert await worker.lease(delay=2) == []
    await steer(worker, *later)
    await worker.leave()
    assert await is_next_due_in(gap, await fleet.join(), clock)


async def test_the_crawls_own_delay_is_cut_too(worker, clock):
    await worker.add("a", "b")
    await worker.settle(await worker.one(delay=600))
    await steer(worker, 3)
    assert await is_next_due_in(3, worker, clock)


@pytest.mark.parametrize("vacates", [False, True])
async def test_a_lease_in_flight_does_not_bring_the_old_gap_back(worker, clock, vacates):
    await worker.add("a", "b")
    await steer(worker, 600)
    lease = await worker.one(delay=2)
    await steer(worker, 900, None)
    if vacates:
        await worker.turn(vacating=[Vacating(lease.key, lease.token, clock.now + lease.gap)])
    await worker.settle(lease, next_start=clock.now + lease.gap)
    assert await is_next_due_in(2, worker, clock)


async def test_a_steered_gap_does_not_outlast_its_run(worker, clock):
    await worker.add("a")
    await steer(worker, 600)
    await worker.settle(await worker.one(delay=2))
    await worker.finish()
    await worker.join(run="second", again=True)
    await worker.add("a")
    assert await is_next_due_in(2, worker, clock)


async def test_every_origin_of_the_host_stops_waiting(worker, clock):
    await worker.add("a", entry("b", A_PLAIN))
    await steer(worker, 600)
    await worker.settle(await worker.one(delay=2))
    assert await worker.lease(delay=2) == []
    await steer(worker, None)
    assert await is_next_due_in(2, worker, clock)


@pytest.mark.parametrize(
    "news",
    [
        {"updates": [update(gap=7, open_for=FOREVER)]},
        {"host_updates": [HostUpdate("a.test", 0, 7, 1, "slow")]},
    ],
)
async def test_a_crawl_delay_and_a_slowdown_still_hold(worker, clock, news):
    await worker.add("a", "b")
    await steer(worker, 600)
    await worker.settle(await worker.one(delay=2))
    await worker.turn(**news)
    await steer(worker, 0)
    assert (await worker.store.hosts(1))[0].gap == 7
    assert await is_next_due_in(7, worker, clock)


async def test_a_host_with_a_pace_of_its_own_goes_back_to_that(worker, clock):
    terms = {"delay": 2, "paces": {"a.test": (30.0, 1)}}
    await worker.add("a", "b")
    await steer(worker, 600)
    await worker.settle(await worker.one(**terms))
    await steer(worker, None)
    clock.advance(29.9)
    assert await worker.lease(**terms) == []
    clock.advance(0.1)
    assert (await worker.one(**terms)).gap == 30
