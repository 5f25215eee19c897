"""Notices that memory is about to run out, and sees to it that the worker then ends."""

import ctypes
import mmap
import os
import resource
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from silkline.errors import OUT_OF_MEMORY
from silkline.report import Ending

_MARGIN = 24 << 20  # bytes: enough for what Python can take between two looks
_RESERVE = 16 << 20  # to stop with, as one call into a parser can take the whole margin
_INTERVAL = 0.01
_M_ARENA_MAX = -8
_TO_STOP = 5  # seconds
_STATM = Path("/proc/self/statm")
_COLUMNS = {resource.RLIMIT_AS: 0, resource.RLIMIT_DATA: 5}
_LAST_WORDS = f"silkline: {OUT_OF_MEMORY}\n".encode()


class MemoryWatch:
    """Calls `on_low` from a thread when the process nears its limit, if it has one.

    At the limit it is too late. Python needs memory to handle a `MemoryError` or to start a
    thread, and with none it can wait for ever, deaf to signals.
    """

    def __init__(self, on_low: Callable[[], None]) -> None:
        limits = {column: resource.getrlimit(kind)[0] for kind, column in _COLUMNS.items()}
        self._limits = {at: most for at, most in limits.items() if most != resource.RLIM_INFINITY}
        self._on_low = on_low
        self._done = threading.Event()
        self._reserve: mmap.mmap | None = None

    def start(self, stack: ExitStack) -> None:
        """It watches until `stack` is closed."""
        if not (self._limits and _STATM.exists()):
            return
        # glibc would set 64 MB aside for each thread, and so fill the limit with nothing.
        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            mallopt(_M_ARENA_MAX, 1)
        self._statm = os.open(_STATM, os.O_RDONLY)
        stack.callback(os.close, self._statm)
        self._reserve = mmap.mmap(-1, _RESERVE, mmap.MAP_PRIVATE)
        stack.callback(self.free_reserve)
        if self._is_low():
            raise MemoryError
        thread = threading.Thread(target=self._watch, name="silkline-memory", daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(self._done.set)

    def free_reserve(self) -> None:
        if self._reserve is not None:
            self._reserve.close()

    def _is_low(self) -> bool:
        pages, size = os.pread(self._statm, 200, 0).split(), resource.getpagesize()
        return any(int(pages[at]) * size > most - _MARGIN for at, most in self._limits.items())

    def _watch(self) -> None:
        # A lock that cannot be allocated is a RuntimeError.
        with suppress(MemoryError, RuntimeError):
            while not self._is_low():
                if self._done.wait(_INTERVAL):
                    return
        signal.alarm(2 * _TO_STOP)  # ends the process even if no Python can run
        with suppress(MemoryError, RuntimeError):
            self._on_low()
            if self._done.wait(_TO_STOP):
                signal.alarm(0)
                return
        os.write(2, _LAST_WORDS)  # a crawl's state is made to survive this
        os._exit(Ending.STOPPED.exit_code())
