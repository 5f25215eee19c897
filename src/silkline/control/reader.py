"""How a crawl stands, and what has failed in it."""

from collections.abc import AsyncGenerator
from typing import Literal

import msgspec
from msgspec.structs import asdict

from silkline.engine.heartbeat import has_died
from silkline.options.messages import without_password
from silkline.report import ListedRequest, Totals, Verdict
from silkline.rules import health
from silkline.rules.counters import changes_in
from silkline.run.terms import Terms
from silkline.store.protocol import HostView, Store, Worker

_PAGE = 1000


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
    changes: dict[str, int] | None = None


class Reader:
    """An open store, and the crawl in it. `wanted` is the `--state` and `--name` that led to it."""

    def __init__(
        self,
        store: Store,
        name: str,
        location: str,
        wanted: tuple[str | None, str | None] | None = None,
    ) -> None:
        self.store = store
        self.name = name
        self.location = location
        self.wanted = wanted or (location, name)

    async def status(self, hosts: int = 10) -> Status:
        snapshot = await self.store.snapshot()
        totals, counters = snapshot.totals, snapshot.counters
        workers = [worker for worker in snapshot.workers if not has_died(worker)]
        if not workers:  # whatever a killed worker held returns when the next one starts
            totals.pending, totals.active = totals.pending + totals.active, 0
        if snapshot.finished and (verdict := Verdict.decode(snapshot.verdict)):
            totals, counters, problems = verdict.totals, verdict.counters, verdict.problems
        else:
            rules = Terms.read(snapshot).settings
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
            changes=changes_in(counters) if Terms.read(snapshot).has_feed else None,
        )

    async def listed(self, skipped: bool) -> AsyncGenerator[ListedRequest, None]:
        after = 0
        while page := await self.store.records(skipped, after, _PAGE):
            after = page[-1][0]
            for _, record in page:
                yield msgspec.json.decode(record, type=ListedRequest)
