"""Finding a crawl's state and reading it, without joining the crawl."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import asdict

from silkline import adapters
from silkline.engine.heartbeat import has_died
from silkline.errors import UsageError
from silkline.report import Note, Totals, Verdict
from silkline.rules import health
from silkline.settings import Settings
from silkline.store.protocol import Store, Worker

_PAGE = 1000


class Standing(Totals, kw_only=True):
    """How a crawl stands, as `silkline status --json` prints it."""

    name: str
    state: Literal["running", "paused", "finished"]
    healthy: bool
    problems: list[str]
    reason: str | None
    counters: dict[str, int]
    workers: list[Worker]


class Reader:
    def __init__(self, store: Store, name: str) -> None:
        self.store = store
        self.name = name

    async def standing(self) -> Standing:
        status = await self.store.status()
        totals, counters = status.totals, status.counters
        workers = [worker for worker in status.workers if not has_died(worker)]
        if not workers:  # whatever a killed worker held returns when the next one starts
            totals.pending, totals.active = totals.pending + totals.active, 0
        if status.finished and status.verdict:
            verdict = msgspec.json.decode(status.verdict, type=Verdict)
            totals, counters, problems = verdict.totals, verdict.counters, verdict.problems
        else:
            rules = Settings(**msgspec.json.decode(status.terms or b"{}"))
            problems = health.problems(totals, counters, status.baseline, rules, whole=False)
        return Standing(
            **asdict(totals),
            name=self.name,
            state="finished" if status.finished else "running" if workers else "paused",
            healthy=not problems,
            problems=problems,
            reason=status.halt,
            counters=dict(sorted(counters.items())),
            workers=workers,
        )

    async def notes(self, skipped: bool) -> AsyncIterator[Note]:
        after = 0
        while page := await self.store.records(skipped, after, _PAGE):
            after = page[-1][0]
            for _, note in page:
                yield msgspec.json.decode(note, type=Note)


@asynccontextmanager
async def reading(state: str | None, name: str | None) -> AsyncIterator[Reader]:
    location, name = _locate(state, name)
    store = adapters.open_store(location, name, patience=0)
    try:
        if not (await store.status()).run:
            raise UsageError(f"there is no crawl in {location}")
        yield Reader(store, name)
    finally:
        await store.close()


def _locate(state: str | None, name: str | None) -> tuple[str, str]:
    if state is None:
        name = _choose(sorted(path.stem for path in adapters.FOLDER.glob("*.db")), name)
    location = adapters.state_location(state, name or "")
    if not Path(location).is_file():
        raise UsageError(f"there is no crawl in {location}")
    return location, name or Path(location).stem


def _choose(names: list[str], wanted: str | None) -> str:
    """The only crawl, or the only one whose name begins as `wanted` does."""
    found = [wanted] if wanted in names else [n for n in names if n.startswith(wanted or "")]
    if len(found) == 1:
        return found[0]
    if not names:
        raise UsageError("there is no crawl here; run this where you crawled, or give --state")
    problem = "there are several crawls" if found else f"there is no crawl named {wanted}"
    raise UsageError(f"{problem}; choose one with --name: {', '.join(found or names)}")
