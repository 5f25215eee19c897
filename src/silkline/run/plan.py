"""What a command asks for: which crawl, in which store, into which outputs, and how it came out."""

import logging
import os
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict

from silkline.engine import heartbeat
from silkline.engine.login import has_login
from silkline.engine.loop import End
from silkline.errors import UsageError
from silkline.fetch import warc_files
from silkline.fetch.curl import CurlFetcher
from silkline.options import values
from silkline.options.values import without_password
from silkline.outputs.choice import open_sinks
from silkline.report import Report, Totals, Verdict
from silkline.rules import health, urls
from silkline.rules.identity import Identity
from silkline.run.definition import Definition
from silkline.run.notify import notify
from silkline.site import Check, Fetch, Site
from silkline.site.seeds import READ_AHEAD, Seeds
from silkline.spider import Spider, domains
from silkline.store import locations
from silkline.store.protocol import Joined, Joining, Snapshot, Store, Worker

log = logging.getLogger("silkline")


@dataclass(frozen=True)
class Start:
    """How the crawl stood when this command joined it."""

    run: str = ""
    alone: bool = True
    cleared: bool = False
    totals: Totals = field(default_factory=Totals)
    time: float = field(default_factory=time.monotonic)


class Plan:
    """Making one checks the seeds and the outputs, and raises `UsageError`."""

    def __init__(self, spider: Spider, outputs: Sequence[Any]) -> None:
        self.id = os.urandom(8).hex()
        self.spider = spider
        self._settings = settings = spider.settings
        if type(spider) in (Site, Fetch, Check):  # a subclass may count things of its own
            health.refuse_unknown_counters(settings)
        self.identity = Identity(settings, *_known_seeds(spider))
        self.identity.domains = domains(values.several(spider.allowed_domains))
        self._definition = Definition(spider)
        self.name = self._definition.name
        self.seeds_duty = f"seeds {self._definition.seeds}"
        if isinstance(spider.start_urls, Seeds) and spider.start_urls.is_passing:
            self.seeds_duty += f" {self.id}"
        self._location = locations.state_location(settings.state, self.name)
        # A site crawl has no name of its own for other programs to go by.
        known_as = settings.name if isinstance(spider.start_urls, Seeds) else None
        known_as = known_as or spider.name
        self.seed_key = None
        if settings.wait and locations.is_redis(self._location):
            self.seed_key = settings.seed_key or f"{known_as}:start_urls"
        elif settings.seed_key:
            raise UsageError("--seed-key needs --wait and --state redis://…")
        self.sinks = open_sinks(outputs, self._location, known_as, settings.overwrite)
        if isinstance(spider, Site):
            spider.gives_outlines = any(sink.reads_outlines for sink in self.sinks)
        if settings.warc:
            warc_files.prepare(Path(settings.warc))
        self._occupied = [sink for sink in self.sinks if sink.probe()]
        passing = all(sink.name == "-" for sink in self.sinks)
        self._again = (settings.again or passing) and not settings.retry_failed

    @property
    def keeps_items(self) -> bool:
        """Whether an output could be written again from the store alone."""
        return not locations.is_redis(self._location)

    def open_store(self, patient: bool = True) -> Store:
        return locations.open_store(self._location, self.name, self._settings.patience * patient)

    async def join(self, store: Store, worker: Worker, begun: Start | None = None) -> Start:
        """Join the crawl. What is done once for a command is left out if it has been `begun`."""
        settings, snapshot, started = self._settings, await store.snapshot(), time.monotonic()
        if not begun:
            self._vet(snapshot)
        await heartbeat.bury(store, snapshot.workers)
        joined = await store.join(
            Joining(
                worker,
                os.urandom(8).hex(),
                self._definition.encoded,
                [sink.name for sink in self.sinks],
                msgspec.json.encode(health.rules_of(settings)),
                by_depth=settings.depth is not None,
                login=has_login(self.spider),
                again=self._again and not begun,
                fresh=settings.fresh and not begun,
            )
        )
        snapshot = await store.snapshot()
        if joined.how == "different":
            raise UsageError(
                f"{without_password(self._location)} holds a different crawl:"
                f" {self._definition.differences(snapshot.definition)}."
                " Use another --state or --name, or --fresh to discard it"
            )
        if begun:
            return replace(begun, run=joined.run, cleared=joined.how == "cleared")
        self._announce(joined, snapshot)
        if settings.retry_failed and not snapshot.cleared:
            log.info("Failed requests queued again: %d", await store.retry_failed())
            snapshot = await store.snapshot()
        verdict = _verdict(snapshot)
        totals = verdict.totals if verdict and snapshot.cleared else snapshot.totals
        return Start(joined.run, joined.how != "joined", snapshot.cleared, totals, started)

    def _vet(self, snapshot: Snapshot) -> None:
        if self._settings.retry_failed and not snapshot.run:
            raise UsageError(
                f"there is no crawl named {self.name} for --retry-failed; it goes with the same"
                " seeds, scope, depth, fields and arguments as the first command"
            )
        for sink in self._occupied:
            if sink.name not in snapshot.outputs and not self._settings.overwrite:
                raise UsageError(
                    f"{sink.where(b'')} exists, and this crawl did not write it (other seeds,"
                    " scope, depth or fields make another crawl);"
                    " choose another name or add --overwrite"
                )

    def _announce(self, joined: Joined, snapshot: Snapshot) -> None:
        if joined.how == "joined":
            kept = ", so --fresh discards nothing" if self._settings.fresh else ""
            log.info("Joining the workers that are already crawling %s%s", self.name, kept)
        elif joined.how == "resumed" and not snapshot.finished:
            totals = snapshot.totals
            log.info("Resuming %s: %d done, %d pending", self.name, totals.done, totals.pending)
        elif joined.how != "began" and not self._settings.retry_failed:
            new = "" if snapshot.cleared else ", so only new seeds are fetched"
            log.info("%s has already finished%s. --again starts a new run", self.name, new)

    def report(self, start: Start, end: End, snapshot: Snapshot) -> Report:
        totals, counters, reason, judge = snapshot.totals, snapshot.counters, None, None
        verdict = _verdict(snapshot)
        if end.kind == "finished" and verdict and verdict.run == start.run:
            totals, counters, problems = verdict.totals, verdict.counters, verdict.problems
            exit_code, judge = 1 if problems else 0, verdict.by
        else:
            problems = health.problems(totals, counters, snapshot.baseline, self._settings, False)
            exit_code = {"limit": 0, "interrupted": 128 + end.signal}.get(end.kind, 3)
            reason = without_password(end.reason or "the store no longer holds this run")
        duties = {duty.name: duty for duty in snapshot.duties}
        known = [duties.get(sink.name) for sink in self.sinks]
        return Report(
            **asdict(totals),
            name=self.name,
            state="paused" if reason else "finished",
            healthy=not problems and exit_code != 3,
            problems=problems,
            reason=reason,
            exit_code=exit_code,
            counters=dict(sorted(counters.items())),
            outputs=[s.where(d.mark if d else b"") for s, d in zip(self.sinks, known, strict=True)],
            written=min(d.position if d else 0 for d in known) if reason else totals.items,
            seconds=round(time.monotonic() - start.time, 3),
            location=without_password(self._location),
            fetched=totals.ended - start.totals.ended,
            judge=judge,
        )

    async def alert(self, report: Report) -> None:
        """A fleet's verdict is sent once, by the command that gave it."""
        ours = report.judge in (None, self.id)
        if self._settings.notify and report.exit_code in (1, 3) and ours:
            fetcher = CurlFetcher(1)
            await notify(fetcher, report, self._settings)
            await fetcher.close()


def _verdict(snapshot: Snapshot) -> Verdict | None:
    return msgspec.json.decode(snapshot.verdict, type=Verdict) if snapshot.verdict else None


def _known_seeds(spider: Spider) -> tuple[list[str], bool]:
    """The seeds that can be known without running the spider, and whether those are all."""
    seeds = spider.start_urls
    if isinstance(seeds, Seeds):
        if not (seeds.first or spider.settings.wait):
            raise UsageError("give a URL to start from, or --seeds FILE")
        return seeds.first, len(seeds.first) < READ_AHEAD
    if isinstance(seeds, str):
        raise UsageError("start_urls is a list of URLs, not one string")
    listed = (
        [urls.seed_url(str(getattr(each, "url", each))) for each in seeds]
        if isinstance(seeds, Collection)
        else []
    )
    return listed, bool(listed) and type(spider).start is Spider.start
