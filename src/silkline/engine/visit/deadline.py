"""Ends a callback that has run too long, even one that blocks the event loop."""

import asyncio
import ctypes
import math
import signal
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any


class _Overdue(BaseException):
    """Raised inside a blocking callback. `except Exception` in the callback does not stop it."""


class Deadline:
    """A timer ends a callback that awaits; the heartbeat's thread ends one that blocks."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._cutoff = math.inf  # when every callback is overdue, because the worker is stopping
        self._started: dict[asyncio.Task[Any], float] = {}
        self._cancelled: set[asyncio.Task[Any]] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._loop = asyncio.get_running_loop()
        self._thread = threading.current_thread()

    async def run(self, name: str, callback: Callable[[], Awaitable[None]]) -> None:
        """Raises `TimeoutError` if it takes too long, or is cancelled if the worker is stopping."""
        task = asyncio.current_task(self._loop)
        assert task
        self._started[task] = time.monotonic()
        self._timer = self._timer or self._loop.call_later(self._seconds, self._cancel_overdue)
        try:
            await callback()
        except (_Overdue, asyncio.CancelledError) as error:
            is_overdue = isinstance(error, _Overdue) or task in self._cancelled
            if task.cancelling() > (task in self._cancelled) or time.monotonic() > self._cutoff:
                raise asyncio.CancelledError from None
            if not is_overdue:  # taken for the worker stopping, it would put the page back for ever
                raise RuntimeError(f"{name}() awaited something that was cancelled") from error
            why = f"{name}() ran for longer than --callback-timeout ({self._seconds:g} s)"
            raise TimeoutError(why).with_traceback(error.__traceback__) from None
        finally:
            del self._started[task]
            if task in self._cancelled:
                self._cancelled.remove(task)
                task.uncancel()

    def _cancel_overdue(self) -> None:
        """One timer serves all callbacks, since one for each would slow every page."""
        self._timer = None
        for task, started in self._started.items():  # the oldest first
            if (left := started + self._seconds - time.monotonic()) > 0:
                self._timer = self._loop.call_later(left, self._cancel_overdue)
                return
            if task not in self._cancelled:
                self._cancelled.add(task)
                task.cancel()

    @contextmanager
    def excusing(self) -> Iterator[None]:
        """While an errand waits for its host, which any callback may be waiting for in turn."""
        timer: asyncio.TimerHandle

        def renew() -> None:
            nonlocal timer
            self._started.update(dict.fromkeys(self._started, time.monotonic()))
            timer = self._loop.call_later(self._seconds / 2, renew)

        renew()
        try:
            yield
        finally:
            timer.cancel()
            self._started.update(dict.fromkeys(self._started, time.monotonic()))

    def cut_off_in(self, seconds: float) -> None:
        """End whatever callback is blocking by then. Safe from a signal handler."""
        self._cutoff = min(self._cutoff, time.monotonic() + seconds)

    @contextmanager
    def armed(self) -> Iterator[None]:
        is_main = self._thread is threading.main_thread()
        before = signal.signal(signal.SIGURG, self._on_signal) if is_main else None
        try:
            yield
        finally:
            if is_main:
                signal.signal(signal.SIGURG, before)
            if self._timer:
                self._timer.cancel()

    def enforce(self) -> None:
        """Called from another thread, every so often."""
        if not self._is_overdue():
            return
        thread = self._thread.ident or 0
        if self._thread is threading.main_thread():  # a signal also ends a sleep or a socket read
            signal.pthread_kill(thread, signal.SIGURG)
        else:
            raise_in = ctypes.pythonapi.PyThreadState_SetAsyncExc
            raise_in(ctypes.c_ulong(thread), ctypes.py_object(_Overdue))

    def _is_overdue(self) -> bool:
        task = asyncio.current_task(self._loop)
        started = self._started.get(task) if task else None
        return started is not None and time.monotonic() > min(started + self._seconds, self._cutoff)

    def _on_signal(self, *_: object) -> None:
        if self._is_overdue():
            raise _Overdue
