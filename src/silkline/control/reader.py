"""Finding a crawl's state and reading it, without joining the crawl."""

from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from contextlib import asynccontextmanager
from itertools import islice
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import asdict

from silkline.engine import jobs
from silkline.engine.heartbeat import has_died
from silkline.engine.jobs import Jobs
from silkline.errors import SilklineError, UsageError
from silkline.options.extras import extra
from silkline.options.settings import Settings
from silkline.options.values import without_password
from silkline.report import ListedRequest, Totals, Verdict
from silkline.rules import health
from silkline.site import Fetch
from silkline.spider import Spider
from silkline.store import locations
from silkline.store.protocol import Batch, HostView, Results, Store, Worker

_PAGE = 1000
_OFFERED = 10  # crawls that are described when there is a choice


class Status(Totals, kw_only=True):
    """How a crawl stands, as `silkline status --json` prints it."""

    name: str
    state: Literal["running", "paused", "finished"]
    healthy: bool
    problems: list[str]
    reason: str | None
    counters: dict[str, int]
    workers: list[Worker]
    hosts: list[HostView]


class Reader:
    def __init__(self, store: Store, name: str, location: str) -> None:
        self.store = store
        self.name = name
        self.location = location

    async def status(self, hosts: int = 10) -> Status:
        snapshot = await self.store.snapshot()
        totals, counters = snapshot.totals, snapshot.counters
        workers = [worker for worker in snapshot.workers if not has_died(worker)]
        if not workers:  # whatever a killed worker held returns when the next one starts
            totals.pending, totals.active = totals.pending + totals.active, 0
        if snapshot.finished and snapshot.verdict:
            verdict = msgspec.json.decode(snapshot.verdict, type=Verdict)
            totals, counters, problems = verdict.totals, verdict.counters, verdict.problems
        else:
            rules = Settings(**msgspec.json.decode(snapshot.terms or b"{}"))
            problems = health.problems(totals, counters, snapshot.baseline, rules, whole=False)
        running = workers and not snapshot.paused
        return Status(
            **asdict(totals),
            name=self.name,
            state="finished" if snapshot.finished else "running" if running else "paused",
            healthy=not problems,
            problems=problems,
            reason=snapshot.halt and without_password(snapshot.halt),
            counters=dict(sorted(counters.items())),
            workers=workers,
            hosts=await self.store.hosts(hosts),
        )

    async def add(self, seeds: Iterable[str]) -> int:
        """Queue seeds for the crawl's workers, and count those that were new."""
        snapshot = await self.store.snapshot()
        if snapshot.cleared:
            raise UsageError(f"{self.name} has finished, and --no-persist left no queue to add to")
        is_list = msgspec.json.decode(snapshot.definition).get("command") == "fetch"
        maker, remaining, added = Jobs(Fetch() if is_list else Spider(), ()), iter(seeds), 0
        while made := [maker.seed(url) for url in islice(remaining, _PAGE)]:
            entries = [jobs.entry(job, maker.key(job)) for job in made]
            added += (await self.store.settle(Batch(seeds=Results(entries=entries)))).new_seeds
        return added

    async def notes(self, skipped: bool) -> AsyncGenerator[ListedRequest, None]:
        after = 0
        while page := await self.store.records(skipped, after, _PAGE):
            after = page[-1][0]
            for _, note in page:
                yield msgspec.json.decode(note, type=ListedRequest)


@asynccontextmanager
async def reading(state: str | None, name: str | None) -> AsyncIterator[Reader]:
    async with _opened(*await _locate(state, name)) as reader:
        yield reader


@asynccontextmanager
async def _opened(location: str, name: str) -> AsyncIterator[Reader]:
    store = locations.open_store(location, name, patience=0)
    try:
        if not (await store.snapshot()).run:
            raise UsageError(f"there is no crawl in {without_password(location)}")
        yield Reader(store, name, location)
    finally:
        await store.close()


async def _locate(state: str | None, name: str | None) -> tuple[str, str]:
    if state and locations.is_redis(state):
        store = extra("store.redis", "redis").RedisStore(state, name or "")
        try:
            names, exists = await store.names(), bool((await store.snapshot()).run)
        finally:
            await store.close()
        return state, name if name and exists else await _choose(names, name, state)
    if state is None:
        files = sorted(locations.FOLDER.glob("*.db"), key=lambda path: -path.stat().st_mtime)
        names = [path.stem for path in files]
        if name not in names:
            name = await _choose([n for n in names if not await _is_blank(n)], name, None)
    return _existing(locations.state_location(state, name or ""), name)


def _existing(location: str, name: str | None) -> tuple[str, str]:
    if not Path(location).is_file():
        raise UsageError(f"there is no crawl in {without_password(location)}")
    return location, name or Path(location).stem


async def _is_blank(name: str) -> bool:
    """A command that was refused leaves a state file with no run in it."""
    store = None
    try:
        store = locations.open_store(locations.state_location(None, name), name, patience=0)
        return not (await store.snapshot()).run
    except SilklineError:
        return False
    finally:
        if store:
            await store.close()


async def _choose(names: list[str], wanted: str | None, state: str | None) -> str:
    """The only crawl, or the only one whose name begins as `wanted` does."""
    found = [wanted] if wanted in names else [n for n in names if n.startswith(wanted or "")]
    if len(found) == 1:
        return found[0]
    if not names:
        place = without_password(state or "this folder")
        raise UsageError(f"there is no crawl in {place}; --state says where one is")
    problem = "there are several crawls" if found else f"there is no crawl named {wanted}"
    offered = found or names
    width = max(map(len, offered[:_OFFERED]))
    lines = [f"--name {n:<{width}}  {await _outline(state, n)}" for n in offered[:_OFFERED]]
    if others := offered[_OFFERED:]:
        lines.append(f"and {', '.join(others)}")
    order = "" if state else " (the latest is first)"
    raise UsageError("\n  ".join([f"{problem}; choose one{order}:", *lines]))


async def _outline(state: str | None, name: str) -> str:
    """What tells a crawl from the others in its place."""
    location = locations.state_location(state, name)
    try:
        async with _opened(location, name) as reader:
            snapshot, status = await reader.store.snapshot(), await reader.status(hosts=1)
    except SilklineError:
        return "cannot be read"
    terms = msgspec.json.decode(snapshot.definition)
    depth = "" if terms.get("depth") is None else f" --depth {terms['depth']}"
    outputs = "".join(f" -o {each.removeprefix('../')}" for each in snapshot.outputs if each != "-")
    verdict = status.state + ("" if status.healthy else ", unhealthy")
    return f"{terms.get('command', 'run')}{depth}{outputs}: {verdict}, items: {status.items:,}"
