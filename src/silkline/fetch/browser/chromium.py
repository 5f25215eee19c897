"""The browser on Chromium: starts it when it is needed, and again when it is spent."""

import asyncio
import os
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any

from silkline.errors import BrowserError, shortage
from silkline.fetch.browser import program
from silkline.fetch.browser.protocol import Showing, Shown

if TYPE_CHECKING:
    from silkline.fetch.browser.running import Running

_SECONDS_TO_START = 60.0


class Chromium:
    """See `silkline.fetch.browser.protocol.Browser`."""

    def __init__(self, path: str | os.PathLike[str] | None, tabs: int) -> None:
        self._given = path
        self._path: str | None = None
        self._tabs = asyncio.Semaphore(tabs)
        self._starting = asyncio.Lock()
        self._running: Running | None = None
        self._endings: set[asyncio.Task[None]] = set()

    def require(self) -> None:
        self._path = self._path or program.find(self._given)

    async def show(self, showing: Showing) -> Shown:
        async with self._tabs:
            return await (await self._current()).show(showing)

    async def _current(self) -> "Running":
        async with self._starting:
            if self._running and self._running.is_spent:
                self._end(self._running.end_when_idle())
                self._running = None
            if not self._running:
                self._running = await self._start()
            return self._running

    async def _start(self) -> "Running":
        # Only now, since most crawls never render.
        from silkline.fetch.browser.devtools import DevToolsError
        from silkline.fetch.browser.running import Running

        self.require()
        assert self._path
        try:
            started = program.Program(self._path)
        except OSError as error:
            raise BrowserError(f"cannot start {self._path}: {shortage(error) or error}") from None
        running = Running(started)
        try:
            async with asyncio.timeout(_SECONDS_TO_START):
                await running.connect()
        except BaseException as error:
            why = started.last_words()
            self._end(running.end_when_idle())
            if isinstance(error, DevToolsError | TimeoutError):
                raise BrowserError(f"cannot start {self._path}: {why}") from None
            raise
        return running

    def _end(self, ending: Coroutine[Any, Any, None]) -> None:
        self._endings.add(task := asyncio.create_task(ending))
        task.add_done_callback(self._endings.discard)

    async def close(self) -> None:
        if self._running:
            self._end(self._running.end_when_idle())
        if self._endings:
            await asyncio.wait(self._endings)
