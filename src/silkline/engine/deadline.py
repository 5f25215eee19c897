"""Ends a callback that has run too long, even one that blocks the event loop."""

import asyncio
import ctypes
import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Overdue(BaseException):
    """Raised inside a blocking callback. `except Exception` in the callback does not stop it."""


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.cutoff = math.inf  # when every callback is overdue, because the worker is stopping
        self.started: dict[asyncio.Task[Any] | None, float] = {}
        self._loop = asyncio.get_running_loop()
        self._thread = threading.current_thread()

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
            raise_in(ctypes.c_ulong(thread), ctypes.py_object(Overdue))

    def _is_overdue(self) -> bool:
        started = self.started.get(asyncio.current_task(self._loop))
        return started is not None and time.monotonic() > min(started + self.seconds, self.cutoff)

    def _on_signal(self, *_: object) -> None:
        if self._is_overdue():
            raise Overdue
