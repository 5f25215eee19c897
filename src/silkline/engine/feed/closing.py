"""The two passes over every account, once the queue is empty.

Weighing decides what the missing items mean, so that the verdict can take that in. Releasing, in a
healthy run, makes the feed's lines and with each one moves its item on. An account that a pass has
dealt with is left alone, so after a kill the pass simply begins again.
"""

import asyncio
from collections.abc import AsyncIterator

from silkline.engine.feed import ledger
from silkline.engine.feed.excuses import Excuses
from silkline.engine.feed.ledger import Account, Ledger, Stage, Version
from silkline.rules import changes, counters, health
from silkline.rules.changes import Fate
from silkline.store.protocol import Shelf, Shelving, Snapshot


async def _accounts(book: Ledger) -> AsyncIterator[dict[bytes, Account]]:
    cursor = None
    while cursor != 0:
        cursor, found = await book.store.browse(Shelf.ITEMS, cursor or 0)
        yield {key: ledger.decode_account(data) for key, data in found.items()}
        await asyncio.sleep(0)


def settled_at(snapshot: Snapshot) -> float:
    return snapshot.latest.time if snapshot.latest else 0.0


async def weigh(book: Ledger, snapshot: Snapshot) -> bool:
    """False if the ledger was lost on the way."""
    progress = book.progress
    progress.stage, progress.weighed_at = Stage.WEIGHING, settled_at(snapshot)
    progress.weighing = ledger.new_stamp()
    progress.counts |= {counters.REMOVED: progress.removals, counters.KEPT: 0}
    has_lost_pages = health.has_lost_pages(snapshot.totals, snapshot.counters)
    excuses = Excuses(book.store, snapshot.run, if_unknown=has_lost_pages)
    async for accounts in _accounts(book):
        stamps = progress.comparison, progress.weighing
        missing = {key: each for key, each in accounts.items() if each.stamp not in stamps}
        if missing and not await book.save(await _weigh(book, missing, excuses)):
            return False
    progress.stage = Stage.WEIGHED
    return await book.save()


async def _weigh(book: Ledger, missing: dict[bytes, Account], excuses: Excuses) -> Shelving:
    progress, shelving = book.progress, Shelving()
    pages = {account.published.page for account in missing.values() if account.published}
    excused = await excuses.of(pages, shelving)
    for key, account in missing.items():
        last = account.published
        ledger.drop_body(key, account.pending, shelving, but=last)  # an unhealthy run left it
        data = b""
        if last:
            fate = Fate.KEPT if progress.is_blind or last.page in excused else Fate.REMOVED
            progress.count(counters.CHANGES + fate.word)
            data = ledger.encode(Account(last, None, fate, progress.weighing))
        shelving.put.append((Shelf.ITEMS, key, data))
    return shelving


async def release(book: Ledger) -> bool:
    """False if the ledger was lost on the way. Once begun, it is completed whatever the verdict."""
    progress = book.progress
    progress.stage, progress.lines = Stage.RELEASING, progress.lines or 0
    async for accounts in _accounts(book):
        due = {key: a for key, a in accounts.items() if a.pending or a.fate is Fate.REMOVED}
        if due and not await book.save(await _release(book, due)):
            return False
    progress.stage = Stage.RELEASED
    return await book.save()


async def _release(book: Ledger, due: dict[bytes, Account]) -> Shelving:
    progress, shelving = book.progress, Shelving()
    changed = {key: each for key, each in due.items() if each.fate is not Fate.UNCHANGED}
    bodies = await book.bodies([(k, v) for k, each in changed.items() for v in _versions(each)])
    number = progress.lines or 0
    for key, account in changed.items():
        found = [ledger.unpack_body(bodies[key + v.digest], v) for v in _versions(account)]
        (_, first), (its_key, last) = found[0], found[-1]
        before = changes.before(first, last, progress.ignored) if len(found) > 1 else {}
        line = changes.line(account.fate, its_key, last, before)
        shelving.put.append((Shelf.RUN, ledger.line_key(number), line))
        number += 1
        progress.removals += account.fate is Fate.REMOVED
    progress.lines = number
    for key, account in due.items():
        new = account.pending
        ledger.drop_body(key, account.published, shelving, but=new)
        data = ledger.encode(Account(new, None, account.fate, account.stamp)) if new else b""
        shelving.put.append((Shelf.ITEMS, key, data))
    return shelving


def _versions(account: Account) -> list[Version]:
    return [version for version in (account.published, account.pending) if version]
