"""Notices that memory is about to run out."""

import os
import resource
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_MARGIN = 32 << 20  # bytes: enough for what is taken between two looks, and then to stop
_INTERVAL = 0.01
_STATM = Path("/proc/self/statm")
_COLUMNS = {resource.RLIMIT_AS: 0, resource.RLIMIT_DATA: 5}


@contextmanager
def watching(on_low: Callable[[], None]) -> Iterator[None]:
    """Call `on_low` from a thread when the process nears its limit, if it has one.

    At the limit it is too late. Python needs memory to handle a `MemoryError`, and with none it
    can try for ever, deaf to signals.
    """
    limits = {column: resource.getrlimit(kind)[0] for kind, column in _COLUMNS.items()}
    limits = {column: most for column, most in limits.items() if most != resource.RLIM_INFINITY}
    if not (limits and _STATM.exists()):
        yield
        return
    done, statm = threading.Event(), os.open(_STATM, os.O_RDONLY)

    def is_low() -> bool:
        pages, size = os.pread(statm, 200, 0).split(), resource.getpagesize()
        return any(int(pages[column]) * size > most - _MARGIN for column, most in limits.items())

    def watch() -> None:
        with suppress(MemoryError):
            while not (done.wait(_INTERVAL) or is_low()):
                pass
        if not done.is_set():
            on_low()

    with ExitStack() as stack:
        stack.callback(os.close, statm)
        if is_low():
            raise MemoryError
        thread = threading.Thread(target=watch, name="silkline-memory", daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(done.set)
        yield
