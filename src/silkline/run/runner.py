"""Runs a plan to its end from plain code: in this process, or in several."""

import asyncio
import resource
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import uvloop

from silkline.engine.finish.worker_exit import WorkerExit, interrupted_by
from silkline.engine.heartbeat import new_worker
from silkline.errors import NO_FILES, NetworkError, StoreError
from silkline.report import Ending, Report, Totals
from silkline.run.notify import notify
from silkline.run.plan import Plan, Start
from silkline.run.reporting import report_of
from silkline.run.supervisor import Supervisor
from silkline.run.worker import CrawlWorker
from silkline.store.protocol import Snapshot

_FEWEST_FILES = 24  # with fewer, a library fails as it starts, and does not say why


class Runner:
    """Runs one worker here, or `workers` under a supervisor, and turns signals into a stop."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._start = Start()
        self._signal = 0
        count = plan.spider.settings.workers
        self._work = CrawlWorker(plan) if count == 1 else Supervisor(count, self._make_worker)

    def totals(self) -> Totals | None:
        return self._work.totals

    def run(self) -> Report:
        if 0 <= resource.getrlimit(resource.RLIMIT_NOFILE)[1] < _FEWEST_FILES:
            raise NetworkError(NO_FILES)
        with self._signals_interrupt():
            try:
                asyncio.get_running_loop()
            except RuntimeError:
                pass
            else:
                with ThreadPoolExecutor(1, "silkline") as thread:
                    return thread.submit(self._run).result()
            return self._run()

    def _run(self) -> Report:
        if isinstance(self._work, CrawlWorker):
            return uvloop.run(self._work.run())
        plan = self._plan
        try:
            reports = self._work.run() if uvloop.run(self._begin()) else []
        except StoreError as error:
            stopped = WorkerExit(Ending.STOPPED, str(error))
            reports = [report_of(plan, self._start, stopped, Snapshot())]
        if not reports:
            left = interrupted_by(self._signal or signal.SIGTERM)
            return report_of(plan, self._start, left, Snapshot(totals=self.totals() or Totals()))
        report = _combined(reports)
        uvloop.run(notify(plan, report))
        uvloop.run(plan.sign_off(self._start, report))
        return report

    async def _begin(self) -> bool:
        """Do once what the workers must not each do, such as --fresh. False if interrupted."""
        worker = new_worker()
        store = self._plan.open_store()
        try:
            joining = asyncio.create_task(self._plan.join(store, worker))
            while not (joining.done() or self._signal):
                await asyncio.wait([joining], timeout=0.1)
            if self._signal:
                return False
            self._start = joining.result()
            await store.dismiss(worker.id)
        finally:
            await store.close()
        return True

    def _make_worker(self) -> CrawlWorker:
        return CrawlWorker(self._plan, self._start)

    @contextmanager
    def _signals_interrupt(self) -> Iterator[None]:
        """The first SIGINT or SIGTERM stops the crawl cleanly, and a second acts as it used to."""
        before: dict[int, Any] = {}

        def restore() -> None:
            for number, handler in before.items():
                signal.signal(number, handler or signal.SIG_DFL)

        def interrupt(number: int, _frame: object) -> None:
            restore()
            self._signal = number
            self._work.interrupt(number)

        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                before[number] = signal.signal(number, interrupt)
        try:
            yield
        finally:
            restore()


def _combined(reports: list[Report]) -> Report:
    """The last worker to end has the last totals, but another may know what went wrong."""
    last, by_ending = reports[-1], {each.ending: each for each in reversed(reports)}
    if cause := by_ending.get(Ending.STOPPED):
        last.reason, last.exit_code, last.healthy = cause.reason, cause.exit_code, False
    # One worker's `on_close` may have failed.
    return last if last.exit_code else by_ending.get(Ending.UNHEALTHY, last)
