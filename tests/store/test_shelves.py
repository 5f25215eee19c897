"""What is kept by key from run to run, and requests that go first."""

from msgspec.structs import replace

from silkline.store.protocol import Scoring, Shelf, Shelving
from support.stores import A_PLAIN, A, B, done, entry, names


def putting(shelf, **values):
    return Shelving([(shelf, key.encode(), value) for key, value in values.items()])


async def shelve(worker, shelving):
    duty = await worker.store.claim("feed", output=False)
    await worker.store.save(replace(duty, done=True), shelving=shelving)


async def all_of(worker, shelf):
    cursor, found = None, {}
    while cursor != 0:
        cursor, some = await worker.store.browse(shelf, cursor or 0)
        found |= some
    return found


async def next_run(fleet, worker, **terms):
    assert await worker.finish()
    await worker.leave()
    return await fleet.join(again=True, **terms)


async def test_a_value_commits_with_its_page_or_not_at_all(worker, other):
    await worker.visit("a", shelving=putting(Shelf.PAGES, a=b"\0kept", b=b"b"))
    await worker.visit("b", shelving=putting(Shelf.PAGES, b=b""))
    await worker.add("c")
    lease = await worker.one()
    await other.store.dismiss(worker.id)
    await worker.settle(lease, shelving=putting(Shelf.PAGES, c=b"lost"))
    assert await other.store.recall(Shelf.PAGES, [b"a", b"b", b"c"]) == [b"\0kept", b"", b""]
    assert await other.store.recall(Shelf.ITEMS, [b"a"]) == [b""]


async def test_only_a_dutys_owner_shelves_and_sets_counters(worker, other):
    duty = await worker.store.claim("feed", output=False)
    for member, value in (worker, 5), (worker, 3), (other, 9):
        shelving = putting(Shelf.ITEMS, a=b"%d" % value)
        await member.store.save(duty, shelving=shelving, counters={"changes": value})
    assert await other.store.recall(Shelf.ITEMS, [b"a"]) == [b"3"]
    assert (await other.snapshot()).counters == {"changes": 3}


async def test_shelves_outlast_a_run_and_clearing_but_for_the_runs_own(fleet, worker):
    async def found(member):
        return [(await member.store.recall(shelf, [b"a"]))[0] for shelf in Shelf]

    put = [(shelf, b"a", b"1") for shelf in Shelf]
    await worker.visit("a", shelving=Shelving([put[Shelf.PAGES], put[Shelf.RUN]]))
    await shelve(worker, Shelving([put[Shelf.ITEMS], put[Shelf.ITEM_BODIES]]))
    assert await worker.finish(clear=True)
    await worker.leave()
    worker = await fleet.join(again=True)
    assert await found(worker) == [b"1", b"1", b"1", b""]
    assert await found(await next_run(fleet, worker, fresh=True)) == [b""] * 4


async def test_pages_are_forgotten_by_the_last_run_to_reach_them(fleet, worker):
    many = {f"old {number}": b"1" for number in range(1200)}
    await worker.visit("a", shelving=putting(Shelf.PAGES, a=b"1", b=b"1", **many))
    await shelve(worker, putting(Shelf.ITEMS, item=b"1"))
    stale, worker = worker, await next_run(fleet, worker)
    await worker.visit("a", shelving=Shelving(reached=[b"a"]))
    await stale.store.forget(1)
    await worker.store.forget(2)
    assert await worker.store.recall(Shelf.PAGES, [b"a", b"b"]) == [b"1", b"1"]
    await worker.store.forget(1)
    assert await all_of(worker, Shelf.PAGES) == {b"a": b"1"}
    assert await worker.store.recall(Shelf.ITEMS, [b"item"]) == [b"1"]


async def test_browsing_finds_every_key_while_some_are_rewritten_or_deleted(worker):
    values = {str(number): b"old" for number in range(1500)}
    duty, cursor, seen = await worker.store.claim("feed", output=False), None, set()
    await worker.store.save(duty, shelving=putting(Shelf.ITEMS, **values))
    while cursor != 0:
        cursor, found = await worker.store.browse(Shelf.ITEMS, cursor or 0)
        changes = {key.decode(): b"new" * (int(key) % 10 == 0) for key in found}
        await worker.store.save(duty, shelving=putting(Shelf.ITEMS, **changes))
        seen |= changes.keys()
    assert seen == values.keys()


async def test_a_host_waits_for_what_goes_first_and_others_do_not(worker):
    await worker.add(entry("urgent", priority=9), entry("plain", A_PLAIN), entry("other", B))
    await worker.add(entry("sitemap", depth=3, goes_first=True))
    await worker.seed(entry("sitemap", depth=1, goes_first=True))
    sitemap, other = sorted(await worker.lease(), key=lambda lease: lease.host)
    assert names([sitemap, other]) == ["sitemap", "other"]
    assert await worker.lease() == []
    await worker.settle(sitemap)
    assert sorted(names(await worker.lease())) == ["plain", "urgent"]


async def test_the_log_is_kept_for_a_reader_as_for_an_output(fleet):
    worker = await fleet.join(outputs=["file"], readers=["feed"], feeds=["changes"])
    await worker.visit("a", done(items=[b"1", b"2"]))
    duty = await worker.store.claim("file", output=True)
    duty.position = 2
    await worker.store.save(duty)
    assert await worker.store.items(0, 9) == [b"1", b"2"]
    assert (await worker.snapshot()).outputs == ["changes", "file"]


async def test_a_key_is_reserved_once_and_within_its_budget(worker, other):
    assert await worker.store.reserve(b"a", b"first", b"budget", 2) == b"first"
    assert await other.store.reserve(b"a", b"second", b"budget", 2) == b"first"
    assert await other.store.reserve(b"b", b"1", b"budget", 2) == b"1"
    assert await worker.store.reserve(b"c", b"1", b"budget", 2) == b""
    assert await worker.store.reserve(b"b", b"2", b"budget", 0) == b"1"
    assert await worker.store.reserve(b"d", b"3") == b"3"
    assert await worker.store.reserve(b"d", b"4", limit=0) == b"3"


async def test_a_page_is_scored_by_whether_its_keys_were_seen(worker, other):
    for name, keys in ("a", [b"1"]), ("b", [b"2", b"1"]), ("c", [b"2"]), ("d", []):
        await worker.visit(name, scoring=Scoring([b"new"], keys, [b"barren", b"also"]))
    keys = [b"new", b"barren", b"also", b"none"]
    assert await other.store.scores(keys, "a.test") == [2, 2, 2, 0]
    await worker.visit(entry("e", B), scoring=Scoring([b"new"]))
    await other.turn()
    assert await other.store.scores(keys) == [3, 2, 2, 0]


async def test_the_last_value_stands_whichever_hosts_page_put_it(fleet, worker, clock):
    for number, origin in enumerate([A, B, A, B]):
        clock.advance(0)
        await worker.visit(
            entry(f"{number}", origin), shelving=putting(Shelf.PAGES, k=b"%d" % number)
        )
        assert await worker.store.recall(Shelf.PAGES, [b"k"]) == [b"%d" % number]
    worker = await next_run(fleet, worker)
    await shelve(worker, Shelving(reached=[b"k"]))
    await worker.store.forget(1)
    assert await worker.store.recall(Shelf.PAGES, [b"k"]) == [b"3"]
