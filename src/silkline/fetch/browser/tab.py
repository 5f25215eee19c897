"""A tab with cookies and storage of its own, which is wiped between one page and the next."""

import asyncio
from collections.abc import Hashable
from functools import cache
from importlib.resources import files
from typing import Any, Self

from silkline.fetch.browser.devtools import BROWSER, DevTools, DevToolsError, Listener, Message

_SECONDS_TO_WIPE = 2.0


class ScriptError(Exception):
    """JavaScript that was run in the page has thrown."""


class Tab:
    """One of Chromium's. `listener` hears the events of the page that is in it."""

    def __init__(self, devtools: DevTools, context: str, frame: str, session: str) -> None:
        self.devtools = devtools
        self.context = context
        self.frame = frame  # its main one
        self.listener: Listener | None = None
        self.audience: Hashable = None  # that of its pages
        self.pages = 0
        self.has_crashed = False
        self.origins: set[str] = set()  # that may have stored something
        self._session = session
        self._committed, self._stopped = asyncio.Event(), asyncio.Event()
        devtools.listeners[session] = self._hear

    @classmethod
    async def open(cls, devtools: DevTools) -> Self:
        made = await devtools.ask(BROWSER, "Target.createBrowserContext")
        context = {"browserContextId": made["browserContextId"]}
        devtools.tell(BROWSER, "Browser.setDownloadBehavior", behavior="deny", **context)
        target = await devtools.ask(BROWSER, "Target.createTarget", url="about:blank", **context)
        attached = await devtools.ask(BROWSER, "Target.attachToTarget", flatten=True, **target)
        tab = cls(devtools, made["browserContextId"], target["targetId"], attached["sessionId"])
        tab.tell("Inspector.enable")
        tab.tell("Page.enable")
        tab.tell("Network.enable", maxTotalBufferSize=0, maxResourceBufferSize=0, maxPostDataSize=1)
        tab.tell("Emulation.setFocusEmulationEnabled", enabled=True)
        await tab.ask("Page.addScriptToEvaluateOnNewDocument", source=_script())
        return tab

    def lay_out(self, needs_a_screen: bool) -> None:
        """Once. A page is always laid out at a desktop's size, but drawn only if that is needed."""
        size = {"width": 1280, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.tell(
            "Emulation.setDeviceMetricsOverride", **size, dontSetVisibleSize=not needs_a_screen
        )

    def tell(self, method: str, **parameters: Any) -> None:
        self.devtools.tell(self._session, method, **parameters)

    async def ask(self, method: str, **parameters: Any) -> Message:
        return await self.devtools.ask(self._session, method, **parameters)

    async def load(self, url: str) -> None:
        """Until the document is the tab's, which may be before any of it has been parsed."""
        self._committed.clear()
        if why := (await self.ask("Page.navigate", url=url)).get("errorText"):
            raise DevToolsError(why)
        await self._committed.wait()

    async def evaluate(self, code: str) -> Any:
        """The value of some JavaScript, awaited if it is a promise. Raises `ScriptError`."""
        answer = await self.ask(
            "Runtime.evaluate", expression=code, awaitPromise=True, returnByValue=True
        )
        if thrown := answer.get("exceptionDetails"):
            error = thrown.get("exception", {})
            said = error.get("description") or error.get("value") or thrown["text"]
            raise ScriptError(str(said).partition("\n")[0][:300])
        return answer["result"].get("value")

    def _hear(self, event: str, details: Message) -> None:
        if event == "Page.javascriptDialogOpening":
            self.tell("Page.handleJavaScriptDialog", accept=details["type"] != "prompt")
        elif event in ("Inspector.targetCrashed", "Inspector.detached"):
            self.has_crashed = True
        elif event == "Page.frameNavigated":
            frame = details["frame"]
            if frame["url"].startswith("http"):
                self.origins.add(frame["securityOrigin"])
            if frame["id"] == self.frame:
                self._committed.set()
                self._stopped.clear()
        elif event == "Page.frameStoppedLoading" and details["frameId"] == self.frame:
            self._stopped.set()
        if self.listener:
            self.listener(event, details)

    async def wipe(self) -> bool:
        """Leave the page, and clear all that it stored. False if the page would not go.

        `page.js` clears the rest, as the next page begins.
        """
        try:
            async with asyncio.timeout(_SECONDS_TO_WIPE):
                await self.load("about:blank")
                await self._stopped.wait()  # only now has the page had its last word
                for origin in self.origins:
                    await self.ask("Storage.clearDataForOrigin", origin=origin, storageTypes="all")
                self.origins.clear()
                await self.ask("Network.clearBrowserCookies")
                await self.ask("Page.resetNavigationHistory")
        except (DevToolsError, TimeoutError):
            return False
        return True

    def close(self) -> None:
        """This also ends its process, whatever that is doing."""
        del self.devtools.listeners[self._session]
        self.devtools.tell(BROWSER, "Target.disposeBrowserContext", browserContextId=self.context)


@cache
def _script() -> str:
    return files("silkline.fetch.browser").joinpath("page.js").read_text()
