"""Runs a plan to its end from plain code: in this process, or in several."""

import asyncio
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import uvloop

from silkline.engine.heartbeat import new_worker
from silkline.engine.loop import End
from silkline.errors import StoreError
from silkline.report import Report, Totals
from silkline.run.plan import Plan, Start
from silkline.run.supervisor import Supervisor
from silkline.run.wiring import Crawl
from silkline.store.protocol import Snapshot


class Runner:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._start = Start()
        self._signal = 0
        count = plan.spider.settings.workers
        self._work = Crawl(plan) if count == 1 else Supervisor(count, self._make_worker)

    def totals(self) -> Totals | None:
        return self._work.totals

    def run(self) -> Report:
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
        if isinstance(self._work, Crawl):
            return uvloop.run(self._work.run())
        plan = self._plan
        try:
            reports = self._work.run() if uvloop.run(self._begin()) else []
        except StoreError as error:
            reports = [plan.report(self._start, End("stopped", str(error)), Snapshot())]
        if not reports:
            end = End("interrupted", "interrupted", self._signal or signal.SIGTERM)
            return plan.report(self._start, end, Snapshot(totals=self.totals() or Totals()))
        # The worker that had the others stopped knows why, and the last one has the last totals.
        report, cause = reports[-1], next((each for each in reports if each.exit_code == 3), None)
        if cause:
            report.reason, report.exit_code, report.healthy = cause.reason, 3, False
        elif not report.exit_code:  # one worker's `on_close` may have failed
            report = max(reversed(reports), key=lambda each: each.exit_code == 1)
        uvloop.run(plan.alert(report))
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

    def _make_worker(self) -> Crawl:
        return Crawl(self._plan, self._start)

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
