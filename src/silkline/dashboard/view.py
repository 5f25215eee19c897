"""All that the page shows, read from a crawl's store."""

import os
import time
from collections import Counter
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Any

import msgspec

from silkline.control import steering, wording
from silkline.control.reader import Reader, Status
from silkline.dashboard import failures, hosts
from silkline.dashboard.charts import Chart, chart
from silkline.outputs.files import SQLITE_ENDINGS
from silkline.rules.item_log import item_of
from silkline.run.terms import Terms
from silkline.store import locations
from silkline.store.protocol import LATEST, SAMPLE, Sample, Snapshot

_ITEMS_SHOWN = 8
_FIELDS_SHOWN = 40
_EMPTY: tuple[Any, ...] = (None, "", [], {})
_SHOWN_ELSEWHERE = ("requests", "replies")


@dataclass(frozen=True)
class Item:
    """One of the latest items. Its `key` stays the same as newer ones come."""

    key: str
    label: Any
    url: str
    fields: dict[str, Any]


@dataclass(frozen=True)
class View:
    """What the template is given."""

    status: Status
    is_paused: bool  # by a person, with its workers waiting
    to_go_on: tuple[str, str | None]
    may_retry: bool
    index: Path | None  # its `.sqlite` output, if that has been built on this machine
    rate: Chart | None
    errors: Chart | None
    hosts: hosts.Table
    statuses: list[tuple[str, int]]
    counts: list[tuple[str, str]]
    failures: failures.Causes
    items: list[Item]
    sampled: int
    filled: list[tuple[str, float]]


async def read(reader: Reader, choice: hosts.Choice) -> View:
    status, snapshot = await reader.status(hosts=1), await reader.store.snapshot()
    samples = _samples(await reader.store.history(), snapshot, bool(status.workers))
    items = [msgspec.json.decode(item_of(each)) for each in await reader.store.latest()]
    filled = Counter({name: 0 for item in items for name in item})
    filled.update(name for item in items for name, v in item.items() if v not in _EMPTY)
    return View(
        status=status,
        is_paused=snapshot.paused and bool(status.workers),
        to_go_on=steering.how_to_go_on(snapshot),
        may_retry=not steering.why_no_retry(reader.name, snapshot),
        index=_index_file(reader.location, snapshot),
        rate=chart(samples, lambda sample: sample.done),
        errors=chart(samples, lambda sample: sample.errors),
        hosts=await hosts.table(reader, choice),
        statuses=_under("status/", status.counters),
        counts=_counts(status),
        failures=await failures.causes(reader),
        items=_latest(items),
        sampled=min(len(items), LATEST),
        filled=[(name, count / len(items)) for name, count in filled.items()][:_FIELDS_SHOWN],
    )


def _samples(history: list[Sample], snapshot: Snapshot, is_live: bool) -> list[Sample]:
    if not (history and snapshot.latest):
        return history
    end = msgspec.structs.replace(snapshot.latest, time=time.time()) if is_live else snapshot.latest
    # A very short last span would make a spike of one request.
    earlier = [each for each in history if each.time < end.time - SAMPLE / 2]
    return [*(earlier or history[:1]), end]


def _under(prefix: str, counters: dict[str, int]) -> list[tuple[str, int]]:
    return [
        (name.removeprefix(prefix), n) for name, n in counters.items() if name.startswith(prefix)
    ]


def _counts(status: Status) -> list[tuple[str, str]]:
    counters = status.counters
    return [
        *(row for row in wording.main_rows(status, counters) if row[0] not in _SHOWN_ELSEWHERE),
        *wording.detail_rows(counters),
        *wording.skip_warnings(counters),
        *(("note", note) for note in wording.empty_pages(counters) + wording.not_removed(counters)),
    ]


def _latest(items: list[dict[str, Any]]) -> list[Item]:
    """Newest first."""
    shown, copies = [], Counter[str]()
    for item in items[-_ITEMS_SHOWN:]:
        digest = blake2b(msgspec.json.encode(item), digest_size=6).hexdigest()
        copies[digest] += 1
        labels = item.get("title"), item.get("name"), *item.values()
        label = next((each for each in labels if each not in _EMPTY), "An empty item")
        url = item.get("url")
        url = url if isinstance(url, str) and url != label else ""
        shown.append(Item(f"{digest}-{copies[digest]}", label, url, item))
    return shown[::-1]


def _index_file(location: str, snapshot: Snapshot) -> Path | None:
    folders = [Path(location).parent]
    if locations.is_redis(location):
        folders = [Path(Terms.read(snapshot).folder or ""), Path()]
    names = [name for name in snapshot.outputs if name.lower().endswith(SQLITE_ENDINGS)]
    # Unlike `Path.is_file`, this takes a folder that may not be read for one without the file.
    return next(filter(os.path.isfile, (at / name for at in folders for name in names)), None)
