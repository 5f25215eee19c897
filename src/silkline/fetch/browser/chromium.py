"""The browser on Chromium: starts it when it is needed, and hands pages to its tabs."""

import asyncio
import os
from collections.abc import Coroutine, Hashable
from typing import Any

from silkline.errors import BrowserError, shortage
from silkline.fetch.browser import program
from silkline.fetch.browser.devtools import BROWSER, DevTools, DevToolsError, Message
from silkline.fetch.browser.page import Page
from silkline.fetch.browser.protocol import Broken, Showing, Shown
from silkline.fetch.browser.tab import Tab
from silkline.outputs.threads import in_thread

_PAGES_IN_A_TAB = 50  # a tab grows with each page, but a new one costs as much as several pages
_PAGES_IN_A_BROWSER = 2000
_SECONDS_TO_START = 60.0
_SECONDS_TO_OPEN = 20.0


class Chromium:
    """See `silkline.fetch.browser.protocol.Browser`."""

    def __init__(self, path: str | os.PathLike[str] | None, tabs: int) -> None:
        self._given = path
        self._path: str | None = None
        self._tabs = asyncio.Semaphore(tabs)
        self._starting = asyncio.Lock()
        self._running: _Running | None = None
        self._endings: set[asyncio.Task[None]] = set()

    def require(self) -> None:
        self._path = self._path or program.find(self._given)

    async def show(self, showing: Showing) -> Shown:
        async with self._tabs:
            return await (await self._current()).show(showing)

    async def _current(self) -> "_Running":
        async with self._starting:
            if self._running and self._running.is_spent:
                self._end(self._running.end_when_idle())
                self._running = None
            if not self._running:
                self._running = await self._start()
            return self._running

    async def _start(self) -> "_Running":
        self.require()
        assert self._path
        try:
            started = program.Program(self._path)
        except OSError as error:
            raise BrowserError(f"cannot start {self._path}: {shortage(error) or error}") from None
        running = _Running(started)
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


class _Running:
    """One run of the program, and its tabs."""

    def __init__(self, started: program.Program) -> None:
        self._program = started
        self._devtools: DevTools | None = None
        self._idle: list[Tab] = []
        self._pages: set[Page] = set()
        self._shown = self._in_hand = 0
        self._is_stuck = False
        self._emptied = asyncio.Event()

    @property
    def is_spent(self) -> bool:
        return self.devtools.gone.done() or self._is_stuck or self._shown >= _PAGES_IN_A_BROWSER

    @property
    def devtools(self) -> DevTools:
        assert self._devtools
        return self._devtools

    async def connect(self) -> None:
        loop = asyncio.get_running_loop()
        _, self._devtools = await loop.create_unix_connection(DevTools, sock=self._program.socket)
        self.devtools.listeners[BROWSER] = self._hear
        # On the browser's own session, so that workers, frames and pop-ups are caught too.
        await self.devtools.ask(BROWSER, "Fetch.enable")
        self._idle.append(await Tab.open(self.devtools))

    def _hear(self, event: str, paused: Message) -> None:
        if event == "Fetch.requestPaused" and not any(page.take(paused) for page in self._pages):
            failure = {"requestId": paused["requestId"], "errorReason": "Aborted"}
            self.devtools.tell(BROWSER, "Fetch.failRequest", **failure)

    async def show(self, showing: Showing) -> Shown:
        self._shown, self._in_hand = self._shown + 1, self._in_hand + 1
        try:
            try:
                tab = await self._tab_for(showing.audience)
            except (DevToolsError, TimeoutError):
                self._is_stuck = True
                return Shown(Broken("the browser could not open a tab", blameless=True))
            return await self._show_in(tab, showing)
        finally:
            self._in_hand -= 1
            self._emptied.set()

    async def _tab_for(self, audience: Hashable) -> Tab:
        for tab in self._idle:
            if not tab.has_crashed and (tab.audience == audience or not tab.pages):
                self._idle.remove(tab)
                return tab
        if self._idle:
            self._idle.pop(0).close()
        async with asyncio.timeout(_SECONDS_TO_OPEN):
            return await Tab.open(self.devtools)

    async def _show_in(self, tab: Tab, showing: Showing) -> Shown:
        if not tab.pages:
            tab.lay_out(showing.needs_a_screen)
        tab.audience, tab.pages, is_clean = showing.audience, tab.pages + 1, False
        self._pages.add(page := Page(tab, showing))
        try:
            try:
                shown = await page.show()
            finally:
                self._pages.remove(page)
            if page.is_sound and tab.pages < _PAGES_IN_A_TAB:
                is_clean = await tab.wipe()
            return shown
        finally:
            if is_clean:
                self._idle.append(tab)
            else:
                tab.close()

    async def end_when_idle(self) -> None:
        try:
            while self._in_hand:
                self._emptied.clear()
                await self._emptied.wait()
        finally:
            if self._devtools:
                self._devtools.close()
            else:
                self._program.socket.close()
        await in_thread(self._program.end)
