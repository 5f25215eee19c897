"""All that the page shows, read from a crawl's store."""

import re
import time
from collections import Counter
from contextlib import aclosing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from silkline.control.reader import Reader, Status
from silkline.dashboard.charts import Chart, chart
from silkline.outputs.item_log import item_of
from silkline.report import ListedRequest
from silkline.store import locations
from silkline.store.protocol import LATEST, SAMPLE, Sample, Snapshot

NOTES_READ = 2000
_HOSTS = 25
_CAUSES = 50
_EXAMPLES = 5
_ITEMS_SHOWN = 8
_FIELDS_SHOWN = 40


@dataclass
class Cause:
    """Failures that differ only in their details."""

    kind: str
    message: str
    count: int = 0
    examples: list[ListedRequest] = field(default_factory=list)


@dataclass(frozen=True)
class View:
    """What the template is given."""

    status: Status
    is_held: bool  # paused by a person, with its workers waiting
    rate: Chart | None
    errors: Chart | None
    statuses: list[tuple[str, int]]
    failures: list[Cause]
    skipped: list[tuple[str, int]]
    items: list[dict[str, Any]]
    sampled: int
    filled: list[tuple[str, float]]


async def read(reader: Reader) -> View:
    status, snapshot = await reader.status(_HOSTS), await reader.store.snapshot()
    samples = _samples(await reader.store.history(), snapshot, bool(status.workers))
    items = [msgspec.json.decode(item_of(each)) for each in await reader.store.latest()]
    filled = Counter({name: 0 for item in items for name in item})
    filled.update(name for item in items for name, v in item.items() if v not in (None, "", [], {}))
    return View(
        status=status,
        is_held=snapshot.paused and bool(status.workers),
        rate=chart(samples, lambda sample: sample.done),
        errors=chart(samples, lambda sample: sample.errors),
        statuses=_under("status/", status.counters),
        failures=await _causes(reader),
        skipped=_under("skipped/", status.counters),
        items=items[: -_ITEMS_SHOWN - 1 : -1],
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


async def _causes(reader: Reader) -> list[Cause]:
    causes: dict[tuple[str, ...], Cause] = {}
    left = NOTES_READ
    async with aclosing(reader.listed(skipped=False)) as notes:
        async for note in notes:
            # Messages that differ only in a URL, a quoted value or a number have one cause.
            wording = re.sub(r"\w+://\S+|'[^']*'|\d+", "", note.message[:300])
            key = note.kind, str(note.status), wording
            cause = causes.setdefault(key, Cause(note.kind, note.message))
            cause.count += 1
            if len(cause.examples) < _EXAMPLES:
                cause.examples.append(note)
            if not (left := left - 1):
                break
    return sorted(causes.values(), key=lambda cause: -cause.count)[:_CAUSES]


async def index_file(reader: Reader) -> Path | None:
    """The crawl's `.sqlite` output, if it has been built on this machine."""
    folder = Path() if locations.is_redis(reader.location) else Path(reader.location).parent
    return _first_index(folder, (await reader.store.snapshot()).outputs)


def _first_index(folder: Path, outputs: list[str]) -> Path | None:
    paths = (folder / name for name in outputs if name.lower().endswith((".sqlite", ".sqlite3")))
    return next(filter(Path.is_file, paths), None)
