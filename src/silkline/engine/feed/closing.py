"""The two passes over every account, once the queue is empty.

Weighing decides what the missing items mean, so that the verdict can take that in. Releasing, in a
healthy run, makes the feed's lines and with each one moves its item on. An account that a pass has
dealt with is left alone, so after a kill the pass simply begins again.
"""

import asyncio
from collections.abc import AsyncIterator

from msgspec.structs import replace

from silkline.engine.feed import accounts
from silkline.engine.feed.accounts import Account, Version
from silkline.engine.feed.excuses import Excuse, Excuses
from silkline.engine.feed.ledger import Ledger, Stage, line_key, new_stamp
from silkline.rules import changes, counters, health
from silkline.rules.changes import Fate
from silkline.store.protocol import Shelf, Shelving, Snapshot

_RUNS_OF_DOUBT = 3  # for which a missing item is kept if a failure only may be the cause


async def _all_accounts(ledger: Ledger) -> AsyncIterator[dict[bytes, Account]]:
    cursor = None
    while cursor != 0:
        cursor, found = await ledger.store.browse(Shelf.ITEMS, cursor or 0)
        yield {key: accounts.decode(data) for key, data in found.items()}
        await asyncio.sleep(0)


def settled_at(snapshot: Snapshot) -> float:
    return snapshot.latest.time if snapshot.latest else 0.0


async def weigh(ledger: Ledger, snapshot: Snapshot) -> bool:
    """False if the ledger was lost on the way."""
    progress = ledger.progress
    progress.stage, progress.weighed_at = Stage.WEIGHING, settled_at(snapshot)
    progress.weighing = new_stamp()
    progress.counts |= {counters.REMOVED: progress.removals, counters.KEPT: 0}
    has_lost_pages = health.has_lost_pages(snapshot.totals, snapshot.counters)
    excuses = Excuses(ledger.store, snapshot.run, has_lost_pages)
    async for some in _all_accounts(ledger):
        stamps = progress.comparison, progress.weighing
        missing = {key: each for key, each in some.items() if each.stamp not in stamps}
        if missing and not await ledger.save(await _weigh(ledger, missing, excuses)):
            return False
    progress.stage = Stage.WEIGHED
    return await ledger.save()


async def _weigh(ledger: Ledger, missing: dict[bytes, Account], excuses: Excuses) -> Shelving:
    progress, shelving = ledger.progress, Shelving()
    pages = {account.published.page for account in missing.values() if account.published}
    found = await excuses.of(pages, shelving)
    for key, account in missing.items():
        last = account.published
        accounts.drop_body(key, account.pending, shelving, but=last)  # an unhealthy run left it
        data = b""
        if last:
            weighed = Account(last, None, Fate.KEPT, progress.weighing)
            if found[last.page] is not Excuse.FAILURE:
                weighed.doubted_in = sorted({*account.doubted_in, progress.comparison})
                is_sure = found[last.page] is Excuse.NONE and not progress.has_untraced_failures
                if is_sure or len(weighed.doubted_in) > _RUNS_OF_DOUBT:
                    weighed.fate = Fate.REMOVED
            progress.count(counters.CHANGES + weighed.fate.word)
            data = accounts.encode(weighed)
        shelving.put.append((Shelf.ITEMS, key, data))
    return shelving


async def release(ledger: Ledger) -> bool:
    """False if the ledger was lost on the way. Once begun, it is completed whatever the verdict."""
    progress = ledger.progress
    progress.stage, progress.lines = Stage.RELEASING, progress.lines or 0
    async for some in _all_accounts(ledger):
        due = {key: a for key, a in some.items() if a.pending or a.fate is Fate.REMOVED}
        if due and not ((shelving := await _release(ledger, due)) and await ledger.save(shelving)):
            return False
    progress.stage = Stage.RELEASED
    return await ledger.save()


async def _release(ledger: Ledger, due: dict[bytes, Account]) -> Shelving | None:
    progress, shelving = ledger.progress, Shelving()
    changed = {key: each for key, each in due.items() if each.fate is not Fate.UNCHANGED}
    bodies = await ledger.bodies([(k, v) for k, each in changed.items() for v in _versions(each)])
    if bodies is None:
        return None
    number = progress.lines or 0
    for key, account in changed.items():
        found = [accounts.unpack_body(bodies[key + v.digest], v) for v in _versions(account)]
        (_, first), (its_key, last) = found[0], found[-1]
        before = changes.before(first, last, progress.ignored) if len(found) > 1 else {}
        line = changes.line(account.fate, its_key, last, before)
        shelving.put.append((Shelf.RUN, line_key(number), line))
        number += 1
        progress.removals += account.fate is Fate.REMOVED
    progress.lines = number
    for key, account in due.items():
        new = account.pending
        accounts.drop_body(key, account.published, shelving, but=new)
        data = accounts.encode(replace(account, published=new, pending=None)) if new else b""
        shelving.put.append((Shelf.ITEMS, key, data))
    return shelving


def _versions(account: Account) -> list[Version]:
    return [version for version in (account.published, account.pending) if version]
