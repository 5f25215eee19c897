"""One run of Chromium: hands pages to its tabs, and their requests to the pages."""

import asyncio
from collections.abc import Hashable

from silkline.fetch.browser import program
from silkline.fetch.browser.devtools import BROWSER, DevTools, DevToolsError, Message
from silkline.fetch.browser.page import Page
from silkline.fetch.browser.protocol import Broken, Showing, Shown
from silkline.fetch.browser.tab import Tab
from silkline.outputs.threads import in_thread

_PAGES_IN_A_TAB = 50  # a tab grows with each page, but a new one costs as much as several pages
_PAGES_IN_A_BROWSER = 2000
_SECONDS_TO_OPEN = 20.0


class Running:
    """A Chromium that has been started. `connect` first, and start another once it `is_spent`."""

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
