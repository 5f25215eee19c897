"""Runs several workers of one crawl as processes, and replaces those that die.

Workers are forked, so they need nothing that could not be passed to a new process. For the same
reason the supervisor keeps no store open while they run: they send it their totals and their log.
"""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Protocol

import msgspec
import uvloop

from silkline import errors
from silkline.report import Ending, Report, Totals

log = logging.getLogger("silkline")
_TICK = 0.2
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_FUTILE_DEATHS = 12  # for each worker, in a row, with no request ended in between


class Member(Protocol):
    """What runs in each process."""

    @property
    def totals(self) -> Totals | None: ...

    def interrupt(self, signal: int) -> None: ...

    async def run(self) -> Report: ...


class _Message(msgspec.Struct, omit_defaults=True):
    """From a worker to its supervisor. One field is set."""

    totals: Totals | None = None
    log: tuple[str, int, str, str | None] | None = None
    report: Report | None = None
    error: tuple[str, str] | None = None  # the name of a class in `errors.py`, and the message


class Supervisor:
    """Keeps `count` workers going until each has ended of its own accord."""

    def __init__(self, count: int, make_worker: Callable[[], Member]) -> None:
        self.totals: Totals | None = None
        self._count = count
        self._make_worker = make_worker
        self._workers: dict[Connection, BaseProcess] = {}
        self._reports: dict[Connection, Report] = {}
        self._error: errors.SilklineError | None = None
        self._signal: int | None = None
        self._deaths = 0

    def interrupt(self, number: int) -> None:
        self._signal = self._signal or number
        for process in list(self._workers.values()):
            with suppress(ProcessLookupError):
                if process.pid:
                    os.kill(process.pid, number)

    def run(self) -> list[Report]:
        """The reports of the workers, in the order that they ended."""
        try:
            for _ in range(self._count):
                self._start()
            while self._workers:
                for pipe in wait(list(self._workers)):
                    assert isinstance(pipe, Connection)
                    self._receive(pipe)
        finally:
            for process in self._workers.values():
                process.kill()
        if self._error:
            raise self._error
        return list(self._reports.values())

    def _start(self) -> None:
        if self._signal:
            return
        ours, theirs = multiprocessing.Pipe(duplex=False)
        context = multiprocessing.get_context("fork")
        arguments = self._make_worker, theirs, [ours, *self._workers], os.getpid()
        process = context.Process(target=_work, args=arguments)
        # Until it has handlers of its own, the worker would answer a signal with the supervisor's.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        try:
            process.start()
            self._workers[ours] = process
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        theirs.close()
        if self._signal:  # it came during the fork
            self.interrupt(self._signal)

    def _receive(self, pipe: Connection) -> None:
        try:
            message = msgspec.msgpack.decode(pipe.recv_bytes(), type=_Message)
        except (EOFError, OSError):
            self._on_exit(pipe)
            return
        if message.totals:
            if not self.totals or message.totals.ended > self.totals.ended:
                self._deaths = 0
            if not self.totals or message.totals.ended >= self.totals.ended:
                self.totals = message.totals
        elif message.log:
            name, level, text, trace = message.log
            logging.getLogger(name).log(level, "%s", text, extra={"trace": trace})
        elif message.report:
            self._reports[pipe] = message.report
            if message.report.ending is Ending.STOPPED:
                self.interrupt(signal.SIGTERM)
        elif message.error:
            self._fail(getattr(errors, message.error[0])(message.error[1]))

    def _on_exit(self, pipe: Connection) -> None:
        process = self._workers.pop(pipe)
        pipe.close()
        process.join()
        report = self._reports.get(pipe)
        if self._signal or (report and report.ending is not Ending.INTERRUPTED):
            return
        if process.exitcode == Ending.STOPPED.exit_code():  # see `memory_watch.py`
            self._fail(errors.SilklineError(errors.OUT_OF_MEMORY))
            return
        self._reports.pop(pipe, None)
        self._deaths += 1
        if self._deaths > _FUTILE_DEATHS * self._count:
            self._fail(errors.SilklineError("the workers keep dying without getting anything done"))
        else:
            log.warning(
                "Worker %s died (status %s); starting another", process.pid, process.exitcode
            )
            self._start()

    def _fail(self, error: errors.SilklineError) -> None:
        self._error = self._error or error
        self.interrupt(signal.SIGTERM)


class _Upward(logging.Handler):
    """A worker's line to its supervisor."""

    def __init__(self, pipe: Connection) -> None:
        super().__init__()
        self._pipe = pipe
        self._sending = threading.Lock()

    def send(self, message: _Message) -> None:
        with self._sending, suppress(OSError, MemoryError):
            self._pipe.send_bytes(msgspec.msgpack.encode(message))

    def emit(self, record: logging.LogRecord) -> None:
        text = _sendable(self.format(record))
        self.send(_Message(log=(record.name, record.levelno, text, getattr(record, "trace", None))))


def _sendable(text: str) -> str:
    """A file's name in it need not be UTF-8."""
    return text.encode(errors="replace").decode()


def _work(
    make_worker: Callable[[], Member], pipe: Connection, unused: list[Connection], supervisor: int
) -> None:
    for each in unused:  # or, with the supervisor dead, `pipe` would fill and block
        each.close()
    sys.stderr = sys.__stderr__
    upward = _Upward(pipe)
    log.handlers, log.propagate = [upward], False
    try:
        worker = make_worker()
        for number in _SIGNALS:
            signal.signal(number, lambda received, _: worker.interrupt(received))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)

        def tell() -> None:
            while os.getppid() == supervisor:
                time.sleep(_TICK)
                upward.send(_Message(totals=worker.totals))
            worker.interrupt(signal.SIGTERM)

        threading.Thread(target=tell, daemon=True).start()
        upward.send(_Message(report=uvloop.run(worker.run())))
    except errors.SilklineError as error:
        kind = next(each for each in type(error).__mro__ if each.__module__ == errors.__name__)
        upward.send(_Message(error=(kind.__name__, _sendable(str(error)))))
    except Exception as error:
        if not (why := errors.shortage(error)):
            raise
        upward.send(_Message(error=(errors.SilklineError.__name__, why)))
