"""An item that wants files joins the log when the last of them has ended, and only then."""

from silkline.store.protocol import DOWNLOAD, Done, FileResult, HeldItem, Results
from support.stores import B, entry, names


def holding(*items, entries=()):
    return Done(Results(entries=list(entries), held=[HeldItem(parts) for parts in items]))


def ending(*files):
    return Done(Results(files=[FileResult(*each) for each in files]), is_page=False)


async def test_an_item_waits_for_all_its_files_in_any_order(worker, other):
    turn = await worker.visit("page", holding([b"[", b"a", b",", b"b", b",", b"a", b"]"]))
    assert (turn.held_items, turn.totals.items) == (1, 0)
    assert (await other.visit("b", ending((b"b", b"2")))).held_items == 1
    assert (await other.snapshot()).counters["items/waiting"] == 1
    assert (await other.visit("a", ending((b"a", b"1")))).held_items == 0
    assert await worker.store.items(0, 10) == [b"[1,2,1]"]
    assert "items/waiting" not in (await other.snapshot()).counters


async def test_a_file_serves_the_items_before_it_and_after_it(worker):
    await worker.visit("early", holding([b"first ", b"a", b""], [b"second ", b"a", b""]))
    await worker.visit("a", ending((b"a", b"\0")))
    await worker.visit("late", holding([b"third ", b"a", b""]))
    assert await worker.store.items(0, 10) == [b"first \0", b"second \0", b"third \0"]


async def test_a_file_that_did_not_come_is_counted_and_can_be_asked_for_again(worker):
    for name, has_come in (b"good", True), (b"bad", False):
        await worker.visit(name.decode(), ending((name, name, has_come)))
    await worker.visit("page", holding([b"", b"good", b"", b"bad", b""], [b"", b"good", b""]))
    assert (await worker.snapshot()).counters["items/incomplete"] == 1

    await worker.store.retry_failed()
    wanted = [entry("good"), entry("bad")]
    turn = await worker.visit("later", holding([b"", b"bad", b""], entries=wanted))
    assert (turn.held_items, names(await worker.lease())) == (1, ["bad"])


async def test_an_item_with_a_key_is_kept_once(worker):
    for text in b"first", b"second":
        await worker.turn(seeds=Results(held=[HeldItem([text], b"key")]))
    assert await worker.store.items(0, 10) == [b"first"]


async def test_a_new_run_knows_nothing_of_the_last_ones_files(fleet, worker):
    await worker.visit("a", ending((b"a", b"old")))
    assert await worker.finish()
    await worker.leave()
    later = await fleet.join(again=True)
    assert (await later.visit("page", holding([b"", b"a", b""]))).held_items == 1


async def test_at_the_page_limit_only_the_files_of_held_items_are_leased(worker):
    await worker.add(entry("other", B))
    await worker.settle(await worker.one(), holding(entries=[entry("elsewhere", B)]))
    await worker.add("page")
    lease = next(each for each in await worker.lease(want=2) if each.key == b"page")
    wanted = [entry("next"), entry("file", priority=DOWNLOAD)]
    await worker.settle(lease, holding([b"", b"file", b""], entries=wanted))
    assert names(await worker.lease(max_pages=2)) == ["file"]
