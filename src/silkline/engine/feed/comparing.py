"""Compares the items of the log, as they come, with those of the last healthy run."""

import asyncio
import logging
from typing import NamedTuple

from silkline.engine.feed import accounts
from silkline.engine.feed.accounts import Account, Version
from silkline.engine.feed.ledger import Ledger, Progress, Stage
from silkline.engine.log_reader import after_dropping
from silkline.errors import OutputError
from silkline.options.messages import without_password
from silkline.rules import changes, counters, health
from silkline.rules.changes import Fate, Fields
from silkline.rules.item_log import is_makeshift, item_of, page_of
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
    is_makeshift: bool


async def begin(ledger: Ledger) -> bool:
    """Start the run's comparison, or start it over if none of it is out and its terms are new."""
    progress, is_new = ledger.progress, not ledger.duty.mark
    if not is_new and (progress.key, progress.ignored) == ledger.terms:
        return True
    if progress.lines is not None:
        log.warning(
            "This run's changes are out, so another --key or --ignore-changes needs --again"
        )
        ledger.terms = progress.key, progress.ignored
        return True
    snapshot = await ledger.store.snapshot()
    if snapshot.dropped:
        why = "this run began with other --changes, --key or --ignore-changes"
        raise OutputError(f"{why}, {after_dropping(snapshot)}")
    has_lost_pages = health.has_lost_pages(snapshot.totals, snapshot.counters)
    ledger.progress = Progress(
        *ledger.terms, has_lost_pages if is_new else progress.has_untraced_failures
    )
    ledger.duty.position = 0
    return await ledger.save()


async def compare(ledger: Ledger) -> bool:
    """Go on to the end of the log. False if the ledger was lost on the way."""
    while entries := await ledger.store.items(ledger.duty.position, _BATCH):
        if (shelving := await _compare(ledger, entries)) is None:
            return False
        ledger.duty.position += len(entries)
        ledger.progress.stage = Stage.COMPARING
        if not await ledger.save(shelving):
            return False
        await asyncio.sleep(0)  # SQLite never waits, and a signal or a reply may be there
    return True


async def _compare(ledger: Ledger, entries: list[bytes]) -> Shelving | None:
    progress, shelving = ledger.progress, Shelving()
    items = _by_key(entries, progress)
    stored = await ledger.store.recall(Shelf.ITEMS, list(items))
    known = zip(items, stored, strict=True)
    found = {key: accounts.decode(data) if data else Account() for key, data in known}
    old_bodies = await ledger.bodies(
        [
            (key, account.published)
            for key, account in found.items()
            if account.published and account.published.digest != items[key].version.digest
        ]
    )
    if old_bodies is None:
        return None
    for key, account in found.items():
        item, old = items[key], account.published
        if account.stamp == progress.comparison:
            if not _replaces(item, account.is_makeshift, progress):
                continue
            progress.count(counters.CHANGES + account.fate.word, -1)
        new = Account(item.version, None, Fate.UNCHANGED, progress.comparison, item.is_makeshift)
        if not (old and old.digest == item.version.digest):
            body = accounts.pack_body(item.key, item.encoded)
            shelving.put.append((Shelf.ITEM_BODIES, key + item.version.digest, body))
            new.published, new.pending, new.fate = old, item.version, Fate.ADDED
            if old:
                _, was = accounts.unpack_body(old_bodies[key + old.digest], old)
                has_changed = changes.before(was, item.fields, progress.ignored)
                new.fate = Fate.CHANGED if has_changed else Fate.UNCHANGED
        accounts.drop_body(key, account.pending, shelving, but=item.version)  # it was never out
        progress.count(counters.CHANGES + new.fate.word)
        shelving.put.append((Shelf.ITEMS, key, accounts.encode(new)))
    return shelving


def _by_key(entries: list[bytes], progress: Progress) -> dict[bytes, _Item]:
    """By the key of each one's account."""
    items: dict[bytes, _Item] = {}
    for entry in entries:
        fields = changes.fields_of(encoded := item_of(entry))
        if (key := changes.key_of(fields, progress.key)) is None:
            if not is_makeshift(entry):  # an errback's note of a failure is no item to match
                _cannot_match(progress, counters.MISSING_KEYS, encoded)
            continue
        version = Version(*changes.split(fields), page_of(entry))
        item = _Item(key, encoded, fields, version, is_makeshift(entry))
        earlier = items.get(digest := changes.digest(key))
        if earlier is None or _replaces(item, earlier.is_makeshift, progress):
            items[digest] = item
    return items


def _replaces(item: _Item, is_first_makeshift: bool, progress: Progress) -> bool:
    """For the second item with a key. A failed page's may since have moved, or been retried."""
    if not (item.is_makeshift or is_first_makeshift):
        _cannot_match(progress, counters.DOUBLED_KEYS, item.key + b" in " + item.encoded)
    return is_first_makeshift and not item.is_makeshift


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
        " (--key names the fields that tell items apart, as in --key sku,url)"
        for counter, example in progress.examples.items()
    }
