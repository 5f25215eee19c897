"""Keeps a worker's leases alive from a thread of its own, and notices workers that have died."""

import asyncio
import fcntl
import os
import re
import socket
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from silkline.errors import SilklineError
from silkline.store.protocol import SILENCE, Store, Worker

_INTERVAL = 1.0


def new_worker() -> Worker:
    return Worker(os.urandom(8).hex(), socket.gethostname(), os.getpid())


def _lock_path(worker: Worker) -> Path:
    return Path(tempfile.gettempdir(), f"silkline-{re.sub('[^0-9a-f]', '', worker.id)}.alive")


def has_died(worker: Worker) -> bool:
    """Whether a worker is known to be dead, without waiting for its silence.

    A worker holds a lock on a file for as long as it lives. A remote one has no file here.
    """
    try:
        with _lock_path(worker).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


async def bury(store: Store, workers: list[Worker]) -> None:
    for worker in filter(has_died, workers):
        await store.dismiss(worker.id)
        with suppress(OSError):
            _lock_path(worker).unlink()


class Heartbeat:
    """`open_store` gives the thread its own connection. `on_beat` runs in that thread."""

    def __init__(
        self, worker: Worker, open_store: Callable[[], Store], on_beat: Callable[[], None]
    ) -> None:
        self._worker = worker
        self._open_store = open_store
        self._on_beat = on_beat
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="silkline-heartbeat", daemon=True)
        self._lock: int | None = None

    def start(self) -> None:
        with suppress(OSError):  # without the file, this worker's death is noticed by its silence
            self._lock, name = tempfile.mkstemp(prefix="silkline-")
            fcntl.flock(self._lock, fcntl.LOCK_EX)
            Path(name).rename(_lock_path(self._worker))  # never seen under this name unlocked
        self._loop = asyncio.new_event_loop()  # here, so that the worker hears if it cannot be made
        self._thread.start()

    def _run(self) -> None:
        with closing(self._loop):
            self._loop.run_until_complete(self._beat())

    async def _beat(self) -> None:
        store = None
        last = steady_since = time.monotonic() - SILENCE / 4
        while not self._stopping.wait(_INTERVAL):
            self._on_beat()
            # The worker's own calls report a store that is down, or a lack of memory.
            with suppress(SilklineError, MemoryError):
                store = store or self._open_store()
                # After a gap of our own, as when the store was down, others get time to return.
                if (now := time.monotonic()) - last > SILENCE / 2:
                    steady_since = now
                workers = await store.beat(self._worker, reap=now - steady_since > SILENCE / 3)
                last = now
                await bury(store, workers)
        if store:
            await store.close()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(_INTERVAL)

    def release(self, dismissed: bool) -> None:
        """If the store could not be told, the file stays to tell the next worker."""
        if self._lock is not None:
            if dismissed:
                _lock_path(self._worker).unlink(missing_ok=True)
            os.close(self._lock)
