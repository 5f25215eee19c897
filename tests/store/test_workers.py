"""Leases and their owners, cookies, the login gate, halts and duties."""

import random

import pytest
from msgspec.structs import replace

from silkline.report import Totals
from silkline.store.protocol import COOKIE_HISTORY, SILENCE, SUSPECT, Again, Login, Moved
from support.stores import A_PLAIN, A, B, done, ended, entry, failed, names, update


async def test_a_lease_settles_once(worker):
    await worker.add("a")
    settlement = ended(await worker.one(), done(items=[b"1"]))
    assert (await worker.turn(settlement)).lost == []
    turn = await worker.turn(settlement)
    assert (turn.lost, turn.totals) == ([b"a"], Totals(done=1, items=1, pages=1))


async def test_an_old_token_cannot_settle_a_new_lease(worker):
    await worker.add("a")
    old = await worker.one()
    (new,) = (await worker.turn(ended(old, Again()), want=1)).leases
    assert (await worker.settle(old)).lost == [b"a"]
    assert (await worker.settle(new)).lost == []


async def test_a_dismissed_worker_commits_nothing_of_its_page(worker, other):
    await worker.add("a")
    lease = await worker.one()
    await other.store.dismiss(worker.id)
    assert (await other.one()).crashes == 1
    page = done(entry("b"), items=[b"1"])
    turn = await worker.settle(lease, page, counters={"n": 1}, cookies={b"c": b"1"})
    assert (turn.lost, turn.totals, turn.cookies) == ([b"a"], Totals(active=1), {})
    assert (await other.snapshot()).counters == {}


async def test_a_dismissed_worker_gets_no_lease_or_duty_until_it_is_heard(worker):
    await worker.add("a")
    await worker.leave()
    assert await worker.lease() == []
    assert not (await worker.store.claim("seeds", False)).mine
    await worker.beat()
    assert names(await worker.lease()) == ["a"]


async def test_dismissal_frees_the_slot_but_keeps_the_pace(worker, other, clock):
    await worker.add("a")
    await worker.one(delay=1)
    await worker.leave()
    await worker.leave()
    assert await other.lease(per_host=1) == []
    clock.advance(1)
    assert (await other.one(per_host=1)).crashes == 1


async def test_a_dead_workers_check_is_made_again_and_blames_no_request(worker, other):
    await worker.seed("a")
    await worker.one()
    await worker.leave()
    lease = await other.one()
    assert (lease.needs_probe, lease.crashes) == (True, 0)


async def test_a_silent_worker_is_dismissed_only_by_a_beat_that_reaps(worker, other, clock):
    await worker.add("a")
    await worker.one()
    clock.advance(SILENCE - 1)
    assert await other.beat(reap=True) == {worker.id, other.id}
    clock.advance(1)
    await other.beat(reap=False)
    assert (await other.snapshot()).workers == [other.worker]
    assert await other.lease() == []
    assert await other.beat(reap=True) == {other.id}
    assert names(await other.lease()) == ["a"]


async def test_a_worker_that_beats_keeps_its_lease_for_any_time(worker, other, clock):
    await worker.add("a")
    lease = await worker.one()
    for _ in range(10):
        clock.advance(SILENCE - 1)
        await other.beat(reap=True)
        await worker.beat()
    assert (await worker.settle(lease)).lost == []


async def test_joining_dismisses_the_silent(fleet, worker, clock):
    await worker.add("a")
    await worker.one()
    clock.advance(SILENCE)
    heir = await fleet.join()
    assert (heir.joined.how, names(await heir.lease())) == ("resumed", ["a"])


async def test_a_suspect_is_leased_alone_and_only_to_an_idle_worker(fleet, worker):
    await worker.add("a", "b")
    for _ in range(SUSPECT):
        doomed = await fleet.join()
        assert names(await doomed.lease()) == ["a", "b"]
        await doomed.leave()
    await worker.add("c", entry("d", B))
    assert not {"a", "b"} & set(names(await worker.lease(idle=False)))
    rounds = []
    while leases := await worker.lease():
        rounds.append(names(leases))
        await worker.turn(*map(ended, leases))
    assert ["a"] in rounds
    assert ["b"] in rounds
    assert (await worker.totals()).pending == 0


async def test_each_worker_is_told_of_each_change_of_cookies_once(fleet, worker, other):
    await worker.visit("a", cookies={b"x": b"1", b"y": b"1"})
    assert (await other.turn()).cookies == {b"x": b"1", b"y": b"1"}
    assert (await other.turn()).cookies == {}
    await worker.visit("b", cookies={b"y": b""})
    assert (await other.turn()).cookies == {b"y": b""}
    assert (await (await fleet.join()).turn()).cookies[b"x"] == b"1"


async def test_old_deletions_are_forgotten_and_a_worker_that_missed_them_is_told(worker, other):
    await worker.visit("a", cookies={b"kept": b"1", b"gone": b"1"})
    assert not (await other.turn()).all_cookies
    await worker.visit("b", cookies={b"gone": b""})
    for number in range(COOKIE_HISTORY):
        turn = await worker.turn(cookies={b"count": b"%d" % number})
        assert not turn.all_cookies
    turn = await other.turn()
    assert turn.all_cookies
    assert list(turn.cookies.items()) == [(b"kept", b"1"), (b"count", b"%d" % number)]


async def test_a_store_that_joins_a_new_run_is_told_of_its_cookies(worker):
    await worker.visit("a", cookies={b"x": b"old"})
    await worker.finish()
    await worker.join(run="second", again=True)
    other_run = await worker.visit("a", cookies={b"x": b"new"})
    assert other_run.cookies == {b"x": b"new"}


async def test_one_worker_logs_in_and_pages_wait_for_the_steps_and_their_children(fleet):
    worker, other = await fleet.join(login=True), await fleet.join(login=True)
    await worker.add("page", entry("elsewhere", B))
    session = await worker.log_in("form")
    turn = await other.turn(want=9)
    assert (names(turn.leases), turn.log_in, turn.logged_in) == (["form"], False, False)
    await other.settle(turn.leases[0], done(entry("post", login=session)))
    await worker.settle(await worker.one(), Moved(entry("home", login=session)))
    await worker.settle(await worker.one(), Again())
    turn = await worker.settle(await worker.one())
    assert (turn.logged_in, turn.totals.pages) == (True, 0)
    assert sorted(names(await other.lease())) == ["elsewhere", "page"]


async def test_a_login_with_no_steps_opens_the_gate(fleet):
    worker = await fleet.join(login=True)
    await worker.add("page")
    await worker.log_in()
    assert names(await worker.lease()) == ["page"]


async def test_a_login_step_stays_first_when_its_depth_is_lowered(fleet):
    worker = await fleet.join(login=True, by_depth=True)
    await worker.add("page")
    session = (await worker.turn(want=1)).session
    await worker.turn(login=Login(session, [entry("form", login=session, depth=2)]))
    await worker.seed("form")
    assert names(await worker.lease()) == ["form"]


async def test_many_reports_of_one_lost_session_make_one_login(fleet):
    worker, other = await fleet.join(login=True), await fleet.join(login=True)
    first = await worker.log_in()
    await worker.add("page")
    await other.turn(logged_out=first)
    second = await worker.log_in()
    turn = await other.turn(logged_out=first, want=1)
    assert second != first
    assert (turn.session, turn.log_in, names(turn.leases)) == (second, False, ["page"])


async def test_cookies_are_ignored_if_a_login_has_begun_since_the_lease(fleet):
    worker = await fleet.join(login=True)
    session = await worker.log_in()
    await worker.add("page")
    lease = await worker.one()
    await worker.turn(logged_out=session)
    turn = await worker.settle(lease, cookies={b"id": b"expired"})
    assert (turn.cookies, turn.totals.done) == ({}, 1)


async def test_a_login_starts_over_when_its_worker_dies(fleet):
    worker, other = await fleet.join(login=True), await fleet.join(login=True)
    await worker.add("page")
    old = (await worker.turn(want=1)).session
    await worker.leave()
    await other.log_in("form")
    await worker.turn(login=Login(old, [entry("stale", login=old)]))
    await other.settle(await other.one())
    assert names(await other.lease()) == ["page"]


async def test_a_crawl_resumed_without_its_login_is_not_left_waiting(fleet):
    worker = await fleet.join(login=True)
    await worker.add("page")
    assert await worker.lease() == []
    await worker.leave()
    assert names(await (await fleet.join()).lease()) == ["page"]


async def test_the_first_halt_stops_leasing_but_not_settling(fleet, worker, other):
    await worker.add("a", "b")
    lease = await other.one(want=1)
    await worker.turn(halt="first")
    turn = await other.turn(ended(lease), halt="second", want=1)
    assert (turn.halt, turn.leases, turn.totals.done) == ("first", [], 1)
    assert (await (await fleet.join()).snapshot()).halt == "first"


async def test_a_halt_is_lifted_by_resuming(fleet, worker):
    await worker.add("a")
    await worker.turn(halt="stop")
    await worker.leave()
    turn = await (await fleet.join()).turn(want=1)
    assert (turn.halt, names(turn.leases)) == (None, ["a"])


async def test_a_duty_has_one_owner(worker, other):
    mine, theirs = await worker.store.claim("out", True), await other.store.claim("out", True)
    assert (mine.mine, mine.owner, mine.output) == (True, worker.id, True)
    assert theirs == replace(mine, mine=False)
    assert not await other.store.save(replace(theirs, position=9))
    assert (await worker.snapshot()).duties == [mine]


async def test_a_duty_passes_on_with_its_progress_and_the_old_owner_cannot_save(worker, other):
    duty = await worker.store.claim("out", True)
    assert await worker.store.save(replace(duty, position=3, mark=b"mark"))
    await worker.leave()
    taken = await other.store.claim("out", True)
    assert (taken.mine, taken.position, taken.mark) == (True, 3, b"mark")
    assert not await worker.store.save(duty)


async def test_a_duty_stays_done_until_all_workers_are_gone(fleet, worker, other):
    await worker.store.save(replace(await worker.store.claim("seeds", False), done=True))
    await worker.leave()
    late = await fleet.join()
    assert (await late.store.claim("seeds", False)).done
    await other.leave()
    await late.leave()
    assert not (await (await fleet.join()).store.claim("seeds", False)).done


@pytest.mark.parametrize("seed", range(4))
async def test_whatever_happens_no_request_is_stuck_and_no_count_drifts(fleet, clock, seed):
    chance = random.Random(seed)
    held = {await fleet.join(by_depth=seed % 2 == 0): [] for _ in range(3)}
    origins, offered, pages = [A, A_PLAIN, B], set(), 0

    def link():
        offered.add(number := chance.randrange(60))
        return entry(str(number), origins[number % 3], depth=chance.randrange(4))

    for _ in range(300):
        member = chance.choice(list(held))
        leases, settlements, updates = held[member], [], []
        if chance.random() < 0.05:
            await member.leave()
            await member.beat()
            leases.clear()
        while leases and chance.random() < 0.6:
            lease = leases.pop(chance.randrange(len(leases)))
            if lease.needs_probe or chance.random() < 0.4:
                outcome = Again(chance.choice([0, 2]))
                news = chance.choice([{"pause": 1}, {"hold": 2}, {"via": "b.test"}, {}])
                updates.append(update(lease.origin, open_for=chance.choice([0, 30, 30]), **news))
            else:
                outcome, pages = chance.choice([done(link()), failed()]), pages + 1
                if not outcome.results.entries:
                    await member.seed(*(entry(str(n), origins[n % 3], depth=3) for n in offered))
            settlements.append(ended(lease, outcome, chance.choice([None, clock.now])))
        await member.seed(link())
        terms = {"want": chance.randrange(4), "per_host": 2, "delay": chance.choice([0, 0.5])}
        turn = await member.turn(*settlements, updates=updates, idle=not leases, **terms)
        leases += turn.leases
        hosts = [lease.host for each in held.values() for lease in each]
        # Shards hold back a probe that goes by way of another host, until that is booked.
        held_back = range(4 if (await member.snapshot()).shards > 1 else 1)
        assert (turn.lost, turn.totals.active - len(hosts) in held_back) == ([], True)
        assert turn.totals.done + turn.totals.failed == pages
        assert max(map(hosts.count, hosts), default=0) <= 2
        clock.advance(chance.random() / 2)

    for each in held:
        await each.leave()
    await member.beat()
    await member.tell(*(update(origin, open_for=1e6) for origin in origins))
    clock.advance(5)
    while leases := await member.lease(per_host=2):
        await member.turn(*map(ended, leases))
    totals = await member.totals()
    assert (totals.pending, totals.active, totals.done + totals.failed) == (0, 0, len(offered))
