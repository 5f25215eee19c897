"""One worker's life: join the crawl, run the engine, stop when told to, and report."""

import asyncio
from contextlib import AsyncExitStack, ExitStack, suppress
from functools import partial
from signal import SIGINT

from silkline.engine import records
from silkline.engine.finish.worker_exit import WorkerExit, interrupted_by
from silkline.engine.heartbeat import Heartbeat, new_worker
from silkline.engine.loop import GRACE, Engine
from silkline.engine.output_writer import OutputWriter
from silkline.engine.visit.deadline import Deadline
from silkline.errors import OUT_OF_MEMORY, OutputError, StoreError, shortage
from silkline.options.messages import without_password
from silkline.outputs.threads import in_thread
from silkline.report import Ending, Report, Totals
from silkline.run.memory_watch import MemoryWatch
from silkline.run.notify import notify
from silkline.run.plan import Plan, Start
from silkline.run.reporting import report_of
from silkline.run.wiring import make_engine, open_browser, open_fetcher
from silkline.spider.callbacks import awaited
from silkline.store.protocol import Snapshot, Store

_HARD_STOP = GRACE + 3  # after a signal, even if the store or an output does not answer


class CrawlWorker:
    """A worker, run once. `start` is given if a supervisor has already begun the run."""

    def __init__(self, plan: Plan, start: Start | None = None) -> None:
        self._plan = plan
        self._spider = plan.spider
        self._settings = plan.spider.settings
        self._supervised = start
        self._start = start or Start()
        self._worker = new_worker()
        self._engine: Engine | None = None
        self._interrupted = asyncio.Event()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._signal: int | None = None
        self._exit = WorkerExit(Ending.STOPPED)
        self._out_of_memory: WorkerExit | None = None

    @property
    def totals(self) -> Totals | None:
        return self._engine.totals if self._engine else None

    def interrupt(self, signal: int) -> None:
        """Stop within a few seconds. Safe from a signal handler or another thread."""
        self._signal = self._signal or signal
        if self._engine:  # a blocking callback keeps the loop from hearing of this
            self._engine.deadline.cut_off_in(GRACE)
        if self._loop and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._interrupted.set)

    async def run(self) -> Report:
        self._loop = asyncio.get_running_loop()
        work = asyncio.create_task(self._run_while_memory_lasts())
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
            report = self._report(self._out_of_memory or self._interruption(), None)
        except StoreError as error:
            report = self._report(WorkerExit(Ending.STOPPED, str(error)), None)
        if not self._supervised:
            await notify(self._plan, report)
            await self._plan.sign_off(self._start, report)
        return report

    async def _wind_down(self, work: asyncio.Task[Report]) -> None:
        self._signal = self._signal or SIGINT
        if self._engine:
            self._engine.stop(self._interruption())
        await asyncio.wait([work], timeout=_HARD_STOP if self._engine else 0.5)
        work.cancel()
        await asyncio.wait([work])

    def _interruption(self) -> WorkerExit:
        return interrupted_by(self._signal or SIGINT)

    async def _run_while_memory_lasts(self) -> Report:
        work = asyncio.current_task()
        assert work

        def abandon() -> None:
            """There is no grace, as what is in flight would take the last of the memory."""
            watch.free_reserve()
            work.cancel()

        def on_low() -> None:
            self._out_of_memory = WorkerExit(Ending.STOPPED, OUT_OF_MEMORY)
            work.get_loop().call_soon_threadsafe(abandon)
            if self._engine:  # a callback that blocks would keep the loop from hearing of it
                self._engine.deadline.cut_off_in(0)
                self._engine.deadline.enforce()

        watch = MemoryWatch(on_low)
        try:
            with ExitStack() as stack:
                watch.start(stack)
                return await self._run()
        except Exception as error:
            if not (why := shortage(error)):
                raise
        return self._report(WorkerExit(Ending.STOPPED, why), None)

    async def _run(self) -> Report:
        async with AsyncExitStack() as stack:
            store = self._plan.open_store()
            stack.push_async_callback(store.close)
            self._start = await self._plan.join(store, self._worker, self._supervised)
            if self._start.cleared:
                return self._report(WorkerExit(Ending.FINISHED), await store.snapshot())
            async with AsyncExitStack() as working:
                self._engine = engine = self._assemble(store, working)
                if self._signal:
                    engine.stop(self._interruption())
                self._exit = await engine.run()
            snapshot = None
            with suppress(StoreError, TimeoutError):
                async with asyncio.timeout(None if self._exit.ending is Ending.FINISHED else 1):
                    snapshot = await store.snapshot()
            report = self._report(self._exit, snapshot)
            if why := await self._close_spider(report):
                report.problems.append(without_password(why))
                report.healthy, report.judge = False, None
                report.exit_code = report.exit_code or Ending.UNHEALTHY.exit_code()
            return report

    def _assemble(self, store: Store, stack: AsyncExitStack) -> Engine:
        """`stack` undoes each step, in reverse, however the worker ends."""
        plan, deadline = self._plan, Deadline(self._settings.callback_timeout)
        stack.enter_context(deadline.armed())
        beat = Heartbeat(self._worker, partial(plan.open_store, patient=False), deadline.enforce)
        beat.start()
        stack.push_async_callback(self._leave, store, beat)
        fetcher, browser = open_fetcher(plan, stack), open_browser(plan, stack)
        engine = make_engine(plan, self._start, store, fetcher, browser, deadline)
        for writer in (*engine.writers, *(engine.feed.writers if engine.feed else ())):
            stack.push_async_callback(self._release, store, writer)
        return engine

    async def _close_spider(self, report: Report) -> str | None:
        """Returns what went wrong with `on_close`, if anything."""
        try:
            await awaited(self._spider.on_close(report))
        except Exception as error:
            return records.why_stopped("on_close", error)
        return None

    async def _release(self, store: Store, writer: OutputWriter) -> None:
        writer.close()
        spent = self._exit.ending is Ending.FINISHED
        if self._plan.keeps_items:
            spent = spent and writer.duty.mine
        elif spent:  # --retry-failed would need what the output kept; a cleared run has no owners
            spent = self._settings.no_persist and (await store.snapshot()).cleared
        try:
            await in_thread(writer.sink.release, spent)
        except OutputError as error:
            self._exit = WorkerExit(Ending.STOPPED, str(error))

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

    def _report(self, left: WorkerExit, snapshot: Snapshot | None) -> Report:
        snapshot = snapshot or Snapshot(totals=self.totals or self._start.totals)
        return report_of(self._plan, self._start, left, snapshot)
