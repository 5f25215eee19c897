"""What only a store on a server can meet: lost replies, lost writes and scarce memory."""

import asyncio
import random
from contextlib import closing

import pytest
from msgspec.structs import replace

from silkline.errors import OutputError, StoreError, UsageError
from silkline.report import Totals
from silkline.rules.job import Job, encode_job
from silkline.store.protocol import Done, Record, Results
from silkline.store.redis import RedisStore
from support.redis_server import RedisServer, Relay
from support.stores import FOREVER, A, Fleet, Member, done, ended, entry, failed, names, update

PREFIX = "silkline:{crawl}:"


@pytest.fixture
def open_store(redis):
    return redis


@pytest.fixture
def relay(shared_redis):
    with closing(Relay(shared_redis)) as relay:
        yield relay


@pytest.fixture
async def relayed(redis, relay, clock):
    member = Member(RedisStore(relay.url, "crawl", patience=30, clock=clock), "relayed")
    yield member
    await member.store.close()


@pytest.fixture
def server(tmp_path):
    with closing(RedisServer(tmp_path)) as server:
        yield server


@pytest.fixture
async def own_fleet(server, clock):
    fleet = Fleet(lambda: RedisStore(server.url, "crawl", patience=30, clock=clock))
    yield fleet
    await fleet.close()


async def write(member, name, position):
    duty = await member.store.claim(name, True)
    assert await member.store.save(replace(duty, position=position))


async def test_a_turn_sent_twice_commits_once_and_keeps_its_leases(relayed, relay):
    await (await relayed.join()).add("a")
    page = ended(await relayed.one(), done(entry("b", filtered=False), items=[b"1"]))
    relay.drops = True
    turn = await relayed.turn(page, want=9, counters={"n": 1})
    assert (relay.drops, turn.lost, names(turn.leases)) == (False, [], ["b"])
    assert turn.totals == Totals(active=1, done=1, items=1, pages=1)
    assert (await relayed.snapshot()).counters == {"n": 1}
    assert (await relayed.settle(turn.leases[0])).lost == []


async def test_a_join_sent_twice_begins_one_run(relayed, relay, monkeypatch):
    async def vet(connection):
        await connection.send("PING")
        relay.drops = True

    monkeypatch.setattr("silkline.store.redis.server.vet", vet)
    await relayed.join(fresh=True)
    assert (relay.drops, relayed.joined.how) == (False, "began")
    assert (await relayed.snapshot()).workers == [relayed.worker]


async def test_a_save_whose_reply_is_lost_is_not_repeated(relayed, relay):
    duty = await (await relayed.join()).store.claim("out", True)
    relay.drops = True
    assert not await relayed.store.save(
        replace(duty, mark=b"m"), Results(records=[Record(b"", [])])
    )
    assert (await relayed.store.claim("out", True)).mark == b"m"
    assert (await relayed.totals()).failed == 1


async def test_a_retry_of_failures_sent_twice_queues_each_once(relayed, relay):
    await (await relayed.join()).visit("a", failed(retry=entry("a")))
    relay.drops = True
    await relayed.store.retry_failed()
    assert await relayed.totals() == Totals(pending=1)


async def test_pages_that_a_power_cut_took_are_leased_again(own_fleet, server):
    worker = await own_fleet.join()
    await worker.add("a")
    lease, duty = await worker.one(), await worker.store.claim("out", True)
    moment = server.moment()
    await worker.settle(lease, done(entry("b"), items=[b"1"]))
    child = await worker.one()
    server.power_cut(moment)
    turn = await worker.turn(ended(child, done(items=[b"2"])), want=9)
    assert (turn.resync, turn.lost, names(turn.leases)) == (True, [b"b"], ["a"])
    assert turn.totals == Totals(active=1)
    assert not await worker.store.save(replace(duty, position=1))


async def test_a_save_that_queued_through_a_power_cut_is_not_sent(own_fleet, server):
    worker = await own_fleet.join(outputs=["out"])
    duty, moment = await worker.store.claim("out", True), server.moment()
    await worker.visit("a", done(items=[b"1"]))
    server.power_cut(moment)
    _, saved = await asyncio.gather(worker.snapshot(), worker.store.save(replace(duty, position=1)))
    assert (saved, (await worker.store.claim("out", True)).position) == (False, 0)


async def test_a_workers_last_turn_goes_when_it_is_dismissed(worker, shared_redis):
    await worker.add("a")
    assert shared_redis.client.keys("*:turn:*")
    await worker.leave()
    assert not shared_redis.client.keys("*:turn:*")


async def test_a_restart_that_lost_nothing_costs_no_lease(own_fleet, server):
    worker = await own_fleet.join()
    await worker.add("a")
    lease = await worker.one()
    server.power_cut(server.moment())
    assert (await worker.settle(lease)).lost == []


async def test_commands_that_wait_together_share_one_patience(server):
    store = RedisStore(server.url, "crawl", patience=0.5)
    server.kill()
    # With a patience each, these would run into the suite's timeout.
    errors = await asyncio.gather(*(store.snapshot() for _ in range(400)), return_exceptions=True)
    assert {type(error) for error in errors} == {StoreError}


async def test_the_seen_set_stays_compact_and_whole_through_splits(worker, shared_redis):
    client, seeds = shared_redis.client, [entry(f"{number:08}") for number in range(5000)]
    assert (await worker.turn(seeds=Results(entries=seeds))).new_seeds == 5000
    assert (await worker.turn(seeds=Results(entries=seeds))).new_seeds == 0
    await worker.tell(update(open_for=FOREVER, good=True))
    assert len(await worker.lease(5000, per_host=5000)) == 5000
    buckets = client.keys(PREFIX + "1:seen:*")
    assert {client.object("encoding", key) for key in buckets} == {b"listpack"}
    assert max(map(client.hlen, buckets)) <= 128
    assert sum(map(client.hlen, buckets)) == 5000
    assert sum(map(client.memory_usage, buckets)) / 5000 < 24


async def test_a_pending_request_takes_under_160_bytes(fleet, shared_redis):
    worker, client, chance = await fleet.join(by_depth=True), shared_redis.client, random.Random(1)
    seeds = []
    for _ in range(5000):
        url, referrer = (f"{A}/{chance.randbytes(20).hex()}"[:52] for _ in range(2))
        payload = encode_job(Job(url, f"{A}/", referrer=referrer))
        seeds.append(replace(entry(url), key=chance.randbytes(12), payload=payload))
    await worker.add(*seeds)
    assert sum(client.memory_usage(key, samples=0) for key in client.keys("*")) / 5000 < 160
    leases = await worker.lease(5000, per_host=5000)
    assert [lease.payload for lease in leases] == [seed.payload for seed in seeds]


async def test_items_are_dropped_once_every_output_has_them(fleet):
    worker = await fleet.join(outputs=["one", "two"])
    await worker.visit("a", done(items=[b"1", b"2", b"3"]))
    await write(worker, "one", 3)
    assert (await worker.snapshot()).dropped == 0
    await write(worker, "two", 2)
    assert ((await worker.snapshot()).dropped, await worker.store.items(2, 9)) == (2, [b"3"])
    with pytest.raises(OutputError, match="dropped"):
        await fleet.reader().store.items(0, 9)


async def test_items_are_kept_when_they_only_go_to_standard_output(fleet):
    worker = await fleet.join(outputs=["-"])
    await worker.visit("a", done(items=[b"1"]))
    await write(worker, "-", 1)
    assert await worker.store.items(0, 9) == [b"1"]


async def test_an_output_that_came_too_late_is_refused_and_keeps_no_items(fleet):
    worker = await fleet.join(outputs=["one"])
    await worker.visit("a", done(items=[b"1", b"2"]))
    await write(worker, "one", 1)
    late = await fleet.join(outputs=["late"])
    await write(late, "late", 0)
    with pytest.raises(OutputError, match="dropped"):
        await late.store.items(0, 9)
    await write(worker, "one", 2)
    assert (await worker.snapshot()).dropped == 2


async def test_a_worker_whose_output_has_moved_on_without_it_is_told_to_look_again(fleet):
    worker, heir = await fleet.join(outputs=["one"]), await fleet.join()
    await worker.visit("a", done(items=[b"1"]))
    await write(worker, "one", 0)
    await heir.store.dismiss(worker.id)
    await write(heir, "one", 1)
    assert await worker.store.items(0, 9) == []
    assert (await worker.turn()).resync


async def test_a_newer_format_is_refused_and_left_alone(fleet, worker, shared_redis):
    shared_redis.client.hset(PREFIX + "crawl", "format", 99)
    for attempt in fleet.reader().snapshot(), fleet.join(fresh=True):
        with pytest.raises(UsageError, match=r"newer silkline \(format 99\)"):
            await attempt
    assert shared_redis.client.hget(PREFIX + "crawl", "format") == b"99"


@pytest.mark.parametrize("how", ["again", "fresh", "clear"])
async def test_a_discarded_run_leaves_no_keys(fleet, shared_redis, how):
    worker = await fleet.join(by_depth=True, outputs=["out"])
    results = Results([b"1"], [], [Record(b"", ["n"])], [(b"key", "page")])
    await worker.visit("a", Done(results), cookies={b"c": b"1"})
    assert shared_redis.client.keys(PREFIX + "1:*")
    assert await worker.finish(clear=how == "clear")
    await worker.leave()
    if how != "clear":
        await fleet.join(**{how: True})
    kept = {key.decode().removeprefix(PREFIX) for key in shared_redis.client.keys("*")}
    assert kept <= {"silkline:crawls", "crawl", "hosts", "busy", "outputs", "workers", "heard"}


@pytest.mark.parametrize(
    "rest",
    [
        ":123/secret@127.0.0.1:{port}/0",
        ":sec#ret@127.0.0.1:{port}/0",
        "127.0.0.1:1?secret@127.0.0.1:{port}",
        "secret@127.0.0.1:{port}/0",
        ":secret@127.0.0.1:{port}/zero",
        ":secret@127.0.0.1:{port},/0",
        ":secret@127.0.0.1:{port}/0?nonsense=1",
    ],
)
def test_a_url_that_could_be_misread_is_refused_without_being_shown(shared_redis, rest):
    with pytest.raises(UsageError, match="cannot read the Redis URL") as refusal:
        RedisStore("redis://" + rest.format(port=shared_redis.port), "crawl")
    assert "sec" not in str(refusal.value)
