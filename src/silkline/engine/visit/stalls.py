"""Measures how long the event loop was kept from running, whatever kept it."""

import asyncio
import time

_TICK = 0.05


class StallClock:
    """Adds up how late a timer fires. It ticks only within `with`, so an idle worker sleeps."""

    def __init__(self) -> None:
        self._users = 0
        self._stalled = 0.0
        self._due: float | None = None

    def __enter__(self) -> None:
        self._users += 1
        if self._due is None:
            self._tick()

    def __exit__(self, *_: object) -> None:
        self._users -= 1

    @property
    def seconds(self) -> float:
        late = 0.0 if self._due is None else max(0.0, time.monotonic() - self._due)
        return self._stalled + late

    def _tick(self) -> None:
        self._stalled, self._due = self.seconds, None
        if self._users:
            self._due = time.monotonic() + _TICK
            asyncio.get_running_loop().call_later(_TICK, self._tick)
