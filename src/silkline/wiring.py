"""One worker of one crawl, put together from its parts."""

import asyncio
import logging
import os
import socket
import time
import traceback
from collections.abc import Collection, Sequence
from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict

from silkline import adapters, tally
from silkline.definition import Definition
from silkline.engine import heartbeat
from silkline.engine.callbacks import Callbacks, awaited
from silkline.engine.check import Checker
from silkline.engine.conclusion import conclude
from silkline.engine.deadline import Deadline
from silkline.engine.delivery import Delivery
from silkline.engine.heartbeat import Heartbeat
from silkline.engine.jobs import Jobs
from silkline.engine.login import Logins, has_login
from silkline.engine.loop import GRACE, End, Engine
from silkline.engine.outbox import Outbox
from silkline.engine.seeder import Seeder
from silkline.engine.visit import Parts
from silkline.engine.wire import Wire
from silkline.errors import Stop, StoreError, UsageError
from silkline.fetch.cache import CachingFetcher
from silkline.fetch.curl import CurlFetcher
from silkline.fetch.protocol import Fetcher
from silkline.notify import notify
from silkline.report import Report, Totals, Verdict
from silkline.rules import health, urls
from silkline.rules.identity import Identity
from silkline.seeds import READ_AHEAD, Seeds
from silkline.spider import Spider
from silkline.store.protocol import Joined, Joining, Status, Store, Worker
from silkline.values import without_password

log = logging.getLogger("silkline")
_HARD_STOP = GRACE + 3  # after a signal, even if the store or an output does not answer


class Crawl:
    """Making one checks the outputs and raises `UsageError`. It is run once."""

    def __init__(self, spider: Spider, outputs: Sequence[Any]) -> None:
        self._spider = spider
        self._settings = settings = spider.settings
        self._definition = Definition(spider)
        self.name = self._definition.name
        self._location = adapters.state_location(settings.state, self.name)
        sinks = (adapters.open_sink(each, self._location, settings) for each in outputs or ["-"])
        self._sinks = list({sink.name: sink for sink in sinks}.values())
        self._occupied = [sink for sink in self._sinks if sink.probe()]
        passing = all(sink.name == "-" for sink in self._sinks)
        self._again = (settings.again or passing) and not settings.retry_failed
        self._identity = Identity(settings, *_known_seeds(spider))
        self._worker = Worker(os.urandom(8).hex(), socket.gethostname(), os.getpid())
        self._open_store = partial(adapters.open_store, self._location, self.name)
        self._engine: Engine | None = None
        self._deadline: Deadline | None = None
        self._interrupted = asyncio.Event()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._signal: int | None = None
        self._before = Status()
        self._alerts = True

    @property
    def totals(self) -> Totals | None:
        return self._engine.totals if self._engine else None

    def interrupt(self, signal: int) -> None:
        """Stop within a few seconds. Safe from a signal handler or another thread."""
        self._signal = signal
        if self._deadline:
            self._deadline.cutoff = min(self._deadline.cutoff, time.monotonic() + GRACE)
        if self._loop and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._interrupted.set)

    async def run(self) -> Report:
        self._loop = asyncio.get_running_loop()
        self._started = time.monotonic()
        work = asyncio.create_task(self._run())
        interrupted = asyncio.create_task(self._interrupted.wait())
        try:
            if self._signal is None:
                await asyncio.wait([work, interrupted], return_when=asyncio.FIRST_COMPLETED)
        finally:  # cancelling this task stops the crawl as cleanly as a signal does
            interrupted.cancel()
            if not work.done():
                self._signal = self._signal or 2
                if self._engine:
                    self._engine.stop(End("interrupted"))
                await asyncio.wait([work], timeout=_HARD_STOP)
                work.cancel()
                await asyncio.wait([work])
        if work.cancelled():
            return self._report(End("interrupted"), self._last_known(), "")
        try:
            report = work.result()
        except StoreError as error:  # out of reach from the start, which a webhook must hear too
            report = self._report(End("stopped", str(error)), self._last_known(), "")
        await self._notify(report)
        return report

    async def _run(self) -> Report:
        async with AsyncExitStack() as stack:
            store = self._open_store(self._settings.patience)
            stack.push_async_callback(store.close)
            joined = await self._join(store)
            if joined.how == "cleared":
                return self._report(End("finished"), await store.status(), joined.run)
            async with AsyncExitStack() as working:
                self._engine = engine = await self._assemble(store, joined, working)
                if why := await self._hook("on_open"):
                    engine.stop(End("stopped", why))
                if self._signal:
                    engine.stop(End("interrupted"))
                end = await engine.run()
            try:
                status = await store.status()
            except StoreError:
                status = self._last_known()
            report = self._report(end, status, joined.run)
            if why := await self._hook("on_close", report):
                report.problems.append(why)
                report.healthy, report.exit_code = False, report.exit_code or 1
                self._alerts = True
            return report

    async def _hook(self, name: str, *arguments: Any) -> str | None:
        """Call one of the spider's hooks, and say what went wrong with it, if anything."""
        try:
            await awaited(getattr(self._spider, name)(*arguments))
        except Stop as reason:
            return str(reason) or "the spider raised Stop"
        except Exception as error:
            log.error("%s() raised an error", name, extra={"trace": traceback.format_exc()})
            return f"{name}() raised {type(error).__name__}: {error}"
        return None

    async def _notify(self, report: Report) -> None:
        if self._settings.notify and self._alerts and report.exit_code in (1, 3):
            fetcher = CurlFetcher(1)
            await notify(fetcher, report, self._settings)
            await fetcher.close()

    async def _join(self, store: Store) -> Joined:
        settings, status = self._settings, await store.status()
        for sink in self._occupied:
            if sink.name not in status.outputs and not settings.overwrite:
                raise UsageError(
                    f"{sink.location} exists, and this crawl did not write it;"
                    " choose another name or add --overwrite"
                )
        await heartbeat.bury(store, status.workers)
        joined = await store.join(
            Joining(
                self._worker,
                os.urandom(8).hex(),
                self._definition.encoded,
                [sink.name for sink in self._sinks],
                msgspec.json.encode(health.rules_of(settings)),
                by_depth=settings.depth is not None,
                login=has_login(self._spider),
                again=self._again,
                fresh=settings.fresh,
            )
        )
        self._before = before = await store.status()
        if joined.how == "different":
            raise UsageError(
                f"{without_password(self._location)} holds a different crawl:"
                f" {self._definition.differences(before.definition)}."
                " Use another --state or --name, or --fresh to discard it"
            )
        if joined.how == "joined":
            kept = ", so --fresh discards nothing" if settings.fresh else ""
            log.info("Joining the workers that are already crawling %s%s", self.name, kept)
        elif joined.how == "resumed" and not before.finished:
            totals = before.totals
            log.info("Resuming %s: %d done, %d pending", self.name, totals.done, totals.pending)
        elif joined.how != "began" and not settings.retry_failed:
            new = "" if joined.how == "cleared" else ", so only new seeds are fetched"
            log.info("%s has already finished%s. --again starts a new run", self.name, new)
        return joined

    async def _assemble(self, store: Store, joined: Joined, stack: AsyncExitStack) -> Engine:
        spider, settings, identity = self._spider, self._settings, self._identity
        self._deadline = deadline = Deadline(settings.callback_timeout)
        stack.enter_context(deadline.armed())
        beat = Heartbeat(self._worker, partial(self._open_store, 0), deadline.enforce)
        beat.start()
        stack.push_async_callback(self._leave, store, beat)
        if settings.retry_failed:
            log.info("Queued %d failed requests again", await store.retry_failed())
            self._before = await store.status()

        fetcher: Fetcher = CurlFetcher(settings.concurrency)
        stack.push_async_callback(fetcher.close)
        if settings.cache:
            fetcher = CachingFetcher(Path(settings.cache), fetcher)
        outbox = Outbox()
        tally.counters.set(outbox.counters)
        jobs = Jobs(spider, identity.credentials)
        wire = Wire(fetcher, identity, settings, outbox)
        parts = Parts(
            spider,
            jobs,
            Callbacks(spider, jobs, deadline),
            wire,
            Checker(store, wire, outbox, settings, identity.user_agent),
            Logins(spider, jobs, outbox),
            outbox,
        )
        seeder = Seeder(spider, jobs, identity, outbox, store, f"seeds {self._definition.seeds}")
        deliveries = [Delivery(sink, store, joined.run, settings.patience) for sink in self._sinks]
        for delivery in deliveries:
            stack.callback(delivery.close)
        max_pages = settings.max_pages and self._before.totals.pages + settings.max_pages
        ending = partial(
            conclude, store, deliveries, spider, self._worker.id, joined.how != "joined"
        )
        return Engine(store, parts, seeder, deliveries, deadline, max_pages, ending)

    async def _leave(self, store: Store, beat: Heartbeat) -> None:
        beat.stop()
        dismissed = False
        try:
            with suppress(StoreError, TimeoutError):
                async with asyncio.timeout(1):
                    await store.dismiss(self._worker.id)
                dismissed = True
        finally:
            beat.release(dismissed)

    def _last_known(self) -> Status:
        return Status(totals=self.totals or self._before.totals)

    def _report(self, end: End, status: Status, run: str) -> Report:
        totals, counters, reason = status.totals, status.counters, end.reason
        verdict = status.verdict and msgspec.json.decode(status.verdict, type=Verdict)
        if end.kind == "finished" and verdict and verdict.run == run:
            totals, counters, problems = verdict.totals, verdict.counters, verdict.problems
            exit_code = 1 if problems else 0
            self._alerts = verdict.by == self._worker.id  # a fleet sends one alert
        else:
            problems = health.problems(totals, counters, status.baseline, self._settings, False)
            exit_code = 0 if end.kind == "limit" else 3
            if end.kind == "interrupted":
                exit_code, reason = 128 + (self._signal or 2), "interrupted"
            reason = without_password(reason or "another worker discarded this run")
        before = verdict.totals if verdict and self._before.cleared else self._before.totals
        return Report(
            **asdict(totals),
            name=self.name,
            state="paused" if reason else "finished",
            healthy=not problems and exit_code != 3,
            problems=problems,
            reason=reason,
            exit_code=exit_code,
            counters=dict(sorted(counters.items())),
            outputs=[sink.location for sink in self._sinks],
            seconds=round(time.monotonic() - self._started, 3),
            location=without_password(self._location),
            fetched=_ended(totals) - _ended(before),
        )


def _ended(totals: Totals) -> int:
    return totals.done + totals.failed + totals.skipped


def _known_seeds(spider: Spider) -> tuple[list[str], bool]:
    """The seeds that can be known without running the spider, and whether those are all."""
    seeds = spider.start_urls
    if isinstance(seeds, Seeds):
        return seeds.first, len(seeds.first) < READ_AHEAD
    if isinstance(seeds, str):
        raise UsageError("start_urls is a list of URLs, not one string")
    listed = [urls.seed_url(each) for each in seeds] if isinstance(seeds, Collection) else []
    return listed, bool(listed) and type(spider).start is Spider.start
