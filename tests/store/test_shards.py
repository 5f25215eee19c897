"""What only a store of several shards can meet: one of them goes back in time, or is lost."""

import asyncio
import random
from contextlib import suppress

import pytest
from msgspec.structs import replace

from silkline.errors import StoreError
from silkline.rules.item_log import identified, item_of
from silkline.store.protocol import Again, Done, FileResult, HeldItem, Moved, Results
from silkline.store.redis import replicas
from silkline.store.sharded import ShardedStore
from silkline.store.sharded.layout import Layout
from support.stores import FOREVER, A, B, Fleet, done, ended, entry, failed, names, update
from support.waiting import PATIENCE

TAGS = ["crawl", *(f"crawl/{number}" for number in range(1, 5))]
FIRST, OF_A, OF_B = TAGS[0], TAGS[4], TAGS[2]


@pytest.fixture
def open_store(sharded):
    return sharded


@pytest.fixture(autouse=True)
def _nothing_is_ever_for_good(monkeypatch):
    monkeypatch.setattr(replicas, "ON_DISK", FOREVER)


@pytest.fixture
async def lazy_fleet(shared_redis):
    """Workers that look at other shards as seldom as real ones do."""
    shared_redis.client.flushall()
    fleet = Fleet(lambda: ShardedStore(shared_redis.url, "crawl", patience=30))
    yield fleet
    await fleet.close()


@pytest.fixture
def moment(shared_redis):
    """Copies one shard's keys, and gives a function that puts them back as a failover would."""
    client = shared_redis.client

    def moment(tag):
        pattern = f"silkline:{{{tag}}}:*"
        script = "local all = redis.call('KEYS', ARGV[1]) for i, key in ipairs(all) do"
        kept = client.eval(
            f"{script} all[i] = {{key, redis.call('DUMP', key)}} end return all", 0, pattern
        )

        def go_back():
            with client.pipeline() as at_once:
                at_once.eval(f"{script} redis.call('DEL', key) end", 0, pattern)
                for key, value in kept:
                    at_once.restore(key, 0, value)
                at_once.client_kill_filter(_type="normal", skipme=True).execute()

        return go_back

    return moment


def item(name, text=""):
    return identified([(name + text).encode()], name.encode())[0]


async def items_of(member):
    return sorted(item_of(each).decode() for each in await member.store.items(0, 10_000))


async def turns(member):
    """Enough of them to notice what stands still."""
    return [await member.turn() for _ in range(3)][-1]


def calls(server):
    return server.client.info("commandstats")["cmdstat_evalsha"]["calls"]


def test_a_host_stays_on_its_shard_in_every_release():
    hosts = "a.test", "www.a.test", "b.test", "c.test"
    assert [Layout(count=5).of_host(host) for host in hosts] == [4, 4, 2, 1]
    assert [Layout(count=8).of_host(host) for host in hosts] == [4, 4, 2, 7]


async def test_a_shard_that_lost_what_it_was_sent_gets_it_again(worker, moment):
    await worker.add("a")
    go_back = [moment(FIRST), moment(OF_B)]
    await worker.settle(await worker.one(), done(entry("b", B, filtered=False), items=[item("a")]))
    for each in go_back:
        each()
    turn = await turns(worker)
    assert (turn.totals.pending, await items_of(worker)) == (1, ["a"])


async def test_what_a_shard_sent_and_then_lost_takes_effect_once(worker, moment):
    await worker.add("a")
    go_back = moment(OF_A)
    for text in " first", " second":
        found = [entry("b", B, filtered=False), entry(f"link{text}", B)]
        (lease,) = (each for each in await worker.lease() if each.origin == A)
        await worker.settle(lease, done(*found, items=[item("a", text)]))
        if text == " first":
            go_back()
    queued = {host.name: host.queued for host in await worker.store.hosts(9)}
    assert (queued["b.test"], await items_of(worker)) == (3, ["a first"])
    await worker.visit("twin", done(items=[item("a", " on purpose")]))
    assert await items_of(worker) == ["a first", "a on purpose"]


async def test_cookies_that_the_first_shard_lost_come_again_but_not_over_newer_ones(
    fleet, worker, moment, clock
):
    go_back = moment(FIRST)
    await worker.visit("a", cookies={b"lost": b"1", b"since": b"1"})
    go_back()
    clock.advance(1)
    await worker.turn(cookies={b"since": b"2"})
    await turns(worker)
    assert (await (await fleet.join()).turn()).cookies == {b"lost": b"1", b"since": b"2"}


async def test_a_run_cannot_finish_while_a_parcel_is_on_its_way(lazy_fleet):
    worker, other = await lazy_fleet.join(shards=5), await lazy_fleet.join()
    await worker.add("a")
    lease = await worker.one()
    worker.store._courier.hurry = worker.store._courier.come_to_rest = lambda: asyncio.sleep(0)
    await worker.settle(lease, done(items=[item("a")]))  # and then it dies
    assert not await other.finish()
    assert (await other.turn(want=1)).totals.items == 1
    assert await other.finish()


async def test_sacks_are_dropped_once_both_ends_have_them_for_good(
    worker, shared_redis, monkeypatch
):
    await worker.visit("a", done(entry("b", B), items=[item("a")]))
    assert shared_redis.client.keys("*:lane:*")
    monkeypatch.setattr(replicas, "ON_DISK", 0)
    await turns(worker)
    assert not shared_redis.client.keys("*:lane:*")


@pytest.mark.parametrize("tag", [OF_A, OF_B])
async def test_a_shard_that_is_lost_is_an_error_and_never_a_finish(
    fleet, worker, moment, monkeypatch, tag
):
    go_back = moment(tag)
    monkeypatch.setattr(replicas, "ON_DISK", 0)
    await worker.visit("a", done(entry("b", B), items=[item("a")]))
    await turns(worker)
    go_back()
    assert not await worker.finish()
    with pytest.raises(StoreError, match=r"have lost writes.*--fresh"):
        await turns(worker)
    await worker.leave()
    assert (await (await fleet.join(fresh=True)).visit("a")).totals.done == 1


async def test_an_item_waits_for_files_on_other_shards(worker):
    page = Results(entries=[entry("file", B)], held=[HeldItem([b"<", b"file", b">"])])
    assert (await worker.visit("a", Done(page))).held_items == 1
    await worker.tell(update(B, open_for=FOREVER))
    await worker.settle(await worker.one(), Done(Results(files=[FileResult(b"file", b"1")])))
    assert await worker.store.items(0, 9) == [b"<1>"]


async def test_a_request_on_another_shard_keeps_its_hosts_pace(worker, clock):
    await worker.visit("a", failed(retry=entry("from before its redirect", B)))
    await worker.add(entry("b", B))
    await worker.settle(await worker.one(delay=5), next_start=clock.now + 5)
    await worker.store.retry_failed()
    assert await worker.lease(delay=5) == []
    clock.advance(5)
    guest = await worker.one(delay=5)
    news = update(B, open_for=FOREVER, robots=b"rules", pause=60)
    await worker.tell(news)
    assert (await worker.store.robots(B), await worker.store.paused_for("b.test")) == (b"rules", 60)
    await worker.settle(guest)
    assert [host.active for host in await worker.store.hosts(9)] == [0, 0]


async def test_failures_of_all_shards_are_one_list_that_grows_at_its_end(worker, clock):
    after = 0
    for number, origin in enumerate([B, A, B, A]):
        clock.now += 9 if origin == B else -5  # their clocks differ
        await worker.visit(entry(str(number), origin), failed(b"%d" % number))
        ((after, note),) = await worker.store.records(False, after, 9)
        assert note == b"%d" % number


async def test_workers_that_race_for_the_last_pages_do_not_pass_the_limit(lazy_fleet):
    workers = [await lazy_fleet.join(shards=5) for _ in range(3)]
    await workers[0].add(*(entry(f"{o}{n}", o) for o in (A, B) for n in range(9)))
    found = await asyncio.gather(*(each.lease(4, max_pages=5) for each in workers))
    held = sum(map(len, found))
    assert held <= 5
    await workers[0].store._courier.survey()
    assert held + len(await workers[0].lease(9, max_pages=5)) == 5


async def test_a_link_is_not_leased_before_the_cookies_of_its_page(lazy_fleet):
    worker, other = await lazy_fleet.join(shards=5), await lazy_fleet.join()
    await worker.add("a")
    lease = await worker.one()
    await other.turn()
    await worker.settle(lease, done(entry("b")), cookies={b"id": b"1"})
    turn = await other.turn(want=1)
    assert (names(turn.leases), turn.cookies) == (["b"], {b"id": b"1"})


async def test_one_host_does_not_poll_the_idle_shards(lazy_fleet, shared_redis, monkeypatch):
    monkeypatch.setattr("silkline.store.sharded.courier._SURVEY_EVERY", FOREVER)
    monkeypatch.setattr("silkline.store.sharded.turns._ASK_THE_FIRST_EVERY", FOREVER)
    worker = await lazy_fleet.join(shards=64)
    await worker.add(*map(str, range(200)))
    lease, before = await worker.one(want=1), calls(shared_redis)
    for _ in range(100):
        (lease,) = (await worker.turn(ended(lease), want=1)).leases
    assert calls(shared_redis) - before == 100


async def test_the_number_of_shards_is_set_when_a_run_begins(fleet, shared_redis):
    for wanted, kept in (3, 3), (8, 8), (1, 1):
        worker = await fleet.join(shards=wanted, again=True)
        late = await fleet.join(shards=2)
        await worker.visit("a", done(entry("b", B)))
        assert ((await late.snapshot()).shards, (await late.totals()).pending) == (kept, 1)
        await worker.tell(update(B, open_for=FOREVER))
        await worker.settle(await worker.one())
        assert await worker.finish()
    assert not shared_redis.client.keys("silkline:{crawl/*}:*:*")


class Web:
    """Pages on a host of each shard. Each is the only way to its children."""

    PAGES = 60
    ORIGINS = tuple(
        {Layout(count=5).of_host(f"{n}.test"): f"https://{n}.test" for n in range(99)}.values()
    )

    def request(self, number, is_hop=False):
        name, origin = f"{number}{'!' * is_hop}", self.ORIGINS[(number + is_hop) % 5]
        request = entry(name, origin, filtered=number % 3 > 0)
        return request if request.filtered else replace(request, key=random.randbytes(12))

    def outcome(self, lease):
        number = int(lease.payload.rstrip(b"!"))
        if number % 4 == 0 and not lease.payload.endswith(b"!"):
            return Moved(self.request(number, is_hop=True))
        children = [n for n in (2 * number + 1, 2 * number + 2) if n < self.PAGES]
        return done(*map(self.request, [*children, 1]), items=[item(str(number))])


@pytest.mark.parametrize("seed", range(6))
async def test_each_item_comes_once_whichever_shards_go_back(fleet, moment, seed):
    chance, web, moments, dead = random.Random(seed), Web(), [], []
    held = {await fleet.join(): [] for _ in range(2)}
    await next(iter(held)).seed(web.request(0))

    async def work(member):
        leases, held[member] = held[member], []
        probes = [update(each.origin, open_for=FOREVER) for each in leases if each.needs_probe]
        settled = [ended(e, Again() if e.needs_probe else web.outcome(e)) for e in leases]
        turn = await member.turn(*settled, updates=probes, want=3)
        held[member] = turn.leases
        return turn.totals

    for _ in range(70):
        member, luck = chance.choice(list(held)), chance.random()
        if luck < 0.2:
            moments.append(moment(chance.choice(TAGS)))
        elif luck < 0.35 and moments:
            moments.pop(chance.randrange(len(moments)))()
        elif luck < 0.45:  # it dies somewhere in its turn
            with suppress(TimeoutError):
                await asyncio.wait_for(work(member), chance.uniform(0.001, 0.006))
            del held[member]
            dead.append(member)
            held[heir := await fleet.join()] = []
            await heir.store.dismiss(member.id)
        else:
            await work(member)

    async with asyncio.timeout(PATIENCE):
        while True:
            for member in held:
                await member.beat()
                totals = await work(member)
            if not (totals.pending or totals.active):
                break
            for gone in dead:  # a shard may have forgotten its dismissal
                await member.store.dismiss(gone.id)
    assert await items_of(member) == sorted(map(str, range(web.PAGES)))
    assert await member.finish()
