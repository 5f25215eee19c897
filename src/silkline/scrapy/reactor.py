"""Turns Twisted's reactor by hand, for components that keep timers or threads on it."""

import asyncio
import sys
from typing import Any

_TURN = 0.01
_LOOK = 0.1  # for a reactor, which is installed by whatever first imports it


class Reactor:
    """A reactor can run only once in a process, whereas a program may make many crawls."""

    def __init__(self) -> None:
        self._turning = asyncio.create_task(self._turn())
        self._reactor: Any = None

    async def _turn(self) -> None:
        while not (reactor := sys.modules.get("twisted.internet.reactor")):  # noqa: ASYNC110
            await asyncio.sleep(_LOOK)
        if reactor.running or "asyncio" in type(reactor).__module__:  # it has a loop of its own
            return
        self._reactor = reactor
        reactor.fireSystemEvent("startup")
        while True:
            reactor.iterate(0)
            await asyncio.sleep(_TURN)

    def close(self) -> None:
        self._turning.cancel()
        if self._reactor:  # or its threads would keep the process alive
            self._reactor.fireSystemEvent("shutdown")
