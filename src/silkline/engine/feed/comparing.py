"""Compares the items of the log, as they come, with those of the last healthy run."""

import asyncio
import logging
from typing import NamedTuple

from silkline.engine.feed import ledger
from silkline.engine.feed.ledger import Account, Ledger, Progress, Stage, Version
from silkline.errors import OutputError
from silkline.options.values import without_password
from silkline.outputs.item_log import item_of, page_of
from silkline.rules import changes, counters, health
from silkline.rules.changes import Fate, Fields
from silkline.store.protocol import Shelf, Shelving

log = logging.getLogger("silkline")
_BATCH = 250
_SHOWN = 200  # characters of an item or a key


class _Item(NamedTuple):
    """An entry of the log, taken apart."""

    key: bytes
    encoded: bytes
    fields: Fields
    version: Version


async def begin(book: Ledger) -> bool:
    """Start the run's comparison, or start it over if none of it is out and its terms are new."""
    progress, is_new = book.progress, not book.duty.mark
    if not is_new and (
        progress.lines is not None or (progress.key, progress.ignored) == book.terms
    ):
        return True
    snapshot = await book.store.snapshot()
    if snapshot.dropped:
        flag = "--again" if snapshot.finished else "--fresh, once every worker has stopped,"
        raise OutputError(
            "this run began with other --changes, --key or --ignore-changes, and Redis has dropped"
            f" the items that were already written; add {flag} to crawl from the start"
        )
    had_failures = health.has_lost_pages(snapshot.totals, snapshot.counters)
    book.progress = Progress(*book.terms, is_blind=had_failures if is_new else progress.is_blind)
    book.duty.position = 0
    return await book.save()


async def compare(book: Ledger) -> bool:
    """Go on to the end of the log. False if the ledger was lost on the way."""
    while entries := await book.store.items(book.duty.position, _BATCH):
        shelving = await _compare(book, entries)
        book.duty.position += len(entries)
        book.progress.stage = Stage.COMPARING
        if not await book.save(shelving):
            return False
        await asyncio.sleep(0)  # SQLite never waits, and a signal or a reply may be there
    return True


async def _compare(book: Ledger, entries: list[bytes]) -> Shelving:
    progress, shelving = book.progress, Shelving()
    items = _by_key(entries, progress)
    stored = await book.store.recall(Shelf.ITEMS, list(items))
    accounts = {
        key: ledger.decode_account(data) if data else Account()
        for key, data in zip(items, stored, strict=True)
    }
    old_bodies = await book.bodies(
        [
            (key, account.published)
            for key, account in accounts.items()
            if account.published and account.published.digest != items[key].version.digest
        ]
    )
    for key, account in accounts.items():
        if account.stamp == progress.comparison:
            _cannot_match(progress, counters.DOUBLED_KEYS, items[key].key)
            continue
        item, old = items[key], account.published
        if old and old.digest == item.version.digest:
            new = Account(item.version, None, Fate.UNCHANGED, progress.comparison)
        else:
            body = ledger.pack_body(item.key, item.encoded)
            shelving.put.append((Shelf.ITEM_BODIES, key + item.version.digest, body))
            new = Account(old, item.version, Fate.ADDED, progress.comparison)
            if old:
                _, was = ledger.unpack_body(old_bodies[key + old.digest], old)
                has_changed = changes.before(was, item.fields, progress.ignored)
                new.fate = Fate.CHANGED if has_changed else Fate.UNCHANGED
        ledger.drop_body(key, account.pending, shelving, but=item.version)  # of an unhealthy run
        progress.count(counters.CHANGES + new.fate.word)
        shelving.put.append((Shelf.ITEMS, key, ledger.encode(new)))
    return shelving


def _by_key(entries: list[bytes], progress: Progress) -> dict[bytes, _Item]:
    """By the key of each one's account."""
    items: dict[bytes, _Item] = {}
    for entry in entries:
        fields = changes.fields_of(encoded := item_of(entry))
        if (key := changes.key_of(fields, progress.key)) is None:
            _cannot_match(progress, counters.MISSING_KEYS, encoded)
        elif (digest := changes.digest(key)) in items:
            _cannot_match(progress, counters.DOUBLED_KEYS, key)
        else:
            version = Version(*changes.split(fields), page_of(entry))
            items[digest] = _Item(key, encoded, fields, version)
    return items


def _cannot_match(progress: Progress, counter: str, example: bytes) -> None:
    progress.count(counter)
    if counter not in progress.examples:
        text = without_password(example[: 10 * _SHOWN].decode(errors="replace"))
        progress.examples[counter] = text[:_SHOWN] + "…" * (len(text) > _SHOWN)
        log.error("%s", problems(progress)[counter])


def problems(progress: Progress) -> dict[str, str]:
    """By counter. They make the run unhealthy, as its feed would be wrong."""
    key = ",".join(progress.key)
    texts = {
        counters.MISSING_KEYS: f"--changes cannot match items that have no {key}",
        counters.DOUBLED_KEYS: f"--changes cannot match items that have the {key} of another",
    }
    return {
        counter: f"{texts[counter]}: {progress.counts[counter]:,}, such as {example}"
        " (--key names the fields that tell items apart)"
        for counter, example in progress.examples.items()
    }
