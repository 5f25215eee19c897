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
        self._started: dict[asyncio.Task[Any] | None, float] = {}
        self._loop = asyncio.get_running_loop()
        self._thread = threading.current_thread()

    async def run(self, name: str, callback: Callable[[], Awaitable[None]]) -> None:
        """Raises `TimeoutError` if it takes too long, or is cancelled if the worker is stopping."""
        task = asyncio.current_task()
        self._started[task] = started = time.monotonic()
        try:
            async with asyncio.timeout(self._seconds):
                await callback()
        except (_Overdue, TimeoutError) as error:
            if time.monotonic() > self._cutoff:
                raise asyncio.CancelledError from None
            if time.monotonic() - started < self._seconds - 0.01:  # a timeout of its own
                raise
            why = f"{name}() ran for longer than --callback-timeout ({self._seconds:g} s)"
            raise TimeoutError(why).with_traceback(error.__traceback__) from None
        except asyncio.CancelledError as error:
            if task and task.cancelling():
                raise
            # Taken for the worker stopping, this would put the page back again and again.
            raise RuntimeError(f"{name}() awaited something that was cancelled") from error
        finally:
            del self._started[task]

    def cut_off_in(self, seconds: float) -> None:
        """End whatever callback is blocking by then. Safe from a signal handler."""
        self._cutoff = min(self._cutoff, time.monotonic() + seconds)

    @contextmanager
    def armed(self) -> Iterator[None]:
        if self._thread is not threading.main_thread():
            yield
            return
        before = signal.signal(signal.SIGURG, self._on_signal)
        try:
            yield
        finally:
            signal.signal(signal.SIGURG, before)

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
        started = self._started.get(asyncio.current_task(self._loop))
        return started is not None and time.monotonic() > min(started + self._seconds, self._cutoff)

    def _on_signal(self, *_: object) -> None:
        if self._is_overdue():
            raise _Overdue
