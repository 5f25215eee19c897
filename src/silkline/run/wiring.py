"""One worker of one crawl, put together from its parts."""

import asyncio
import logging
import time
import traceback
from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from silkline.engine.callbacks import Callbacks
from silkline.engine.check import Checker
from silkline.engine.conclusion import Conclusion
from silkline.engine.control import Control
from silkline.engine.deadline import Deadline
from silkline.engine.delivery import Delivery
from silkline.engine.handover import Parts
from silkline.engine.heartbeat import Heartbeat, new_worker
from silkline.engine.inbox import Inbox
from silkline.engine.jobs import Jobs
from silkline.engine.login import Logins
from silkline.engine.loop import GRACE, End, Engine
from silkline.engine.outbox import Outbox
from silkline.engine.seeder import Seeder
from silkline.engine.wire import Wire
from silkline.errors import OutputError, Stop, StoreError
from silkline.fetch import warc_files
from silkline.fetch.cache import CachingFetcher
from silkline.fetch.curl import CurlFetcher
from silkline.fetch.protocol import Fetcher
from silkline.fetch.warc import ArchivingFetcher
from silkline.options.values import without_password
from silkline.outputs.own import OwnSink
from silkline.outputs.threads import in_thread
from silkline.report import Report, Totals
from silkline.run.plan import Plan, Start
from silkline.spider import tally
from silkline.spider.callbacks import awaited
from silkline.store.protocol import Snapshot, Store

log = logging.getLogger("silkline")
_HARD_STOP = GRACE + 3  # after a signal, even if the store or an output does not answer


class Crawl:
    """A worker, run once. `start` is given if a supervisor has already begun the run."""

    def __init__(self, plan: Plan, start: Start | None = None) -> None:
        self._plan = plan
        self._spider = plan.spider
        self._settings = plan.spider.settings
        self._supervised = start
        self._start = start or Start()
        self._worker = new_worker()
        self._engine: Engine | None = None
        self._deadline: Deadline | None = None
        self._interrupted = asyncio.Event()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._signal: int | None = None
        self._end = End("stopped")

    @property
    def totals(self) -> Totals | None:
        return self._engine.totals if self._engine else None

    def interrupt(self, signal: int) -> None:
        """Stop within a few seconds. Safe from a signal handler or another thread."""
        self._signal = self._signal or signal
        if self._deadline:
            self._deadline.cutoff = min(self._deadline.cutoff, time.monotonic() + GRACE)
        if self._loop and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._interrupted.set)

    async def run(self) -> Report:
        self._loop = asyncio.get_running_loop()
        work = asyncio.create_task(self._run())
        interrupted = asyncio.create_task(self._interrupted.wait())
        try:
            if self._signal is None:
                await asyncio.wait([work, interrupted], return_when=asyncio.FIRST_COMPLETED)
        finally:  # cancelling this task stops the crawl as cleanly as a signal does
            interrupted.cancel()
            if not work.done():
                await self._wind_down(work)
        try:
            report = work.result()
        except asyncio.CancelledError:
            report = self._report(self._interruption(), None)
        except StoreError as error:
            report = self._report(End("stopped", str(error)), None)
        if not self._supervised:
            await self._plan.alert(report)
        return report

    async def _wind_down(self, work: asyncio.Task[Report]) -> None:
        self._signal = self._signal or 2
        if self._engine:
            self._engine.stop(self._interruption())
        await asyncio.wait([work], timeout=_HARD_STOP if self._engine else 0.5)
        work.cancel()
        await asyncio.wait([work])

    def _interruption(self) -> End:
        return End("interrupted", "interrupted", self._signal or 2)

    async def _run(self) -> Report:
        async with AsyncExitStack() as stack:
            store = self._plan.open_store()
            stack.push_async_callback(store.close)
            self._start = await self._plan.join(store, self._worker, self._supervised)
            if self._start.cleared:
                return self._report(End("finished"), await store.snapshot())
            async with AsyncExitStack() as working:
                self._engine = engine = self._assemble(store, working)
                if why := await self._hook("on_open"):
                    engine.stop(End("stopped", why))
                if self._signal:
                    engine.stop(self._interruption())
                self._end = await engine.run()
            end = self._end
            snapshot = None
            with suppress(StoreError, TimeoutError):
                async with asyncio.timeout(None if end.kind == "finished" else 1):
                    snapshot = await store.snapshot()
            report = self._report(end, snapshot)
            if why := await self._hook("on_close", report):
                report.problems.append(without_password(why))
                report.healthy, report.exit_code, report.judge = False, report.exit_code or 1, None
            return report

    def _assemble(self, store: Store, stack: AsyncExitStack) -> Engine:
        plan, spider, settings, start = self._plan, self._spider, self._settings, self._start
        self._deadline = deadline = Deadline(settings.callback_timeout)
        stack.enter_context(deadline.armed())
        beat = Heartbeat(self._worker, partial(plan.open_store, patient=False), deadline.enforce)
        beat.start()
        stack.push_async_callback(self._leave, store, beat)

        fetcher: Fetcher = CurlFetcher(settings.concurrency)
        stack.push_async_callback(fetcher.close)
        if settings.warc:
            warc_files.mend(Path(settings.warc))
            files = warc_files.WarcFiles(Path(settings.warc), plan.name, int(settings.warc_size))
            fetcher = ArchivingFetcher(files, fetcher)
            stack.push_async_callback(fetcher.close)
        if settings.cache:
            fetcher = CachingFetcher(Path(settings.cache), fetcher)
        outbox = Outbox()
        tally.counters.set(outbox.counters)
        jobs = Jobs(spider, plan.identity.credentials)
        wire = Wire(fetcher, plan.identity, settings, outbox)
        parts = Parts(
            spider,
            jobs,
            Callbacks(spider, jobs, deadline),
            wire,
            Checker(store, wire, outbox, settings, plan.identity.user_agent),
            Logins(spider, jobs, outbox),
            outbox,
        )
        deliveries = [Delivery(sink, store, start.run, settings.patience) for sink in plan.sinks]
        for delivery in deliveries:
            if isinstance(delivery.sink, OwnSink):
                delivery.sink.loop = self._loop
            stack.push_async_callback(self._release, store, delivery)
        vars(spider)["_control"] = control = Control(spider, jobs, outbox)
        return Engine(
            store,
            parts,
            control,
            Seeder(spider, jobs, plan.identity, outbox, store, plan.seeds_duty),
            Inbox(plan.seed_key, spider, jobs, outbox, store) if plan.seed_key else None,
            deliveries,
            Conclusion(store, deliveries, spider, plan.id, start.alone),
            deadline,
            settings.max_pages and start.totals.pages + settings.max_pages,
            settings.max_time and start.time + settings.max_time,
        )

    async def _hook(self, name: str, *arguments: Any) -> str | None:
        """Call one of the spider's hooks, and say what went wrong with it, if anything."""
        try:
            await awaited(getattr(self._spider, name)(*arguments))
        except Stop as reason:
            return str(reason)
        except Exception as error:
            log.error("%s() raised an error", name, extra={"trace": traceback.format_exc()})
            return f"{name}() raised {type(error).__name__}: {error}"
        return None

    async def _release(self, store: Store, delivery: Delivery) -> None:
        delivery.close()
        spent = self._end.kind == "finished"
        if spent and not self._plan.keeps_items:  # --retry-failed would need what the output kept
            spent = self._settings.no_persist and (await store.snapshot()).cleared
        try:
            await in_thread(delivery.sink.release, spent and delivery.duty.mine)
        except OutputError as error:
            self._end = End("stopped", str(error))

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

    def _report(self, end: End, snapshot: Snapshot | None) -> Report:
        snapshot = snapshot or Snapshot(totals=self.totals or self._start.totals)
        return self._plan.report(self._start, end, snapshot)
