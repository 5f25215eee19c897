"""One page in a tab, from its loading to its last step, or to whatever ends it sooner."""

import asyncio
import time
from contextlib import suppress

import msgspec

from silkline.extract import shells
from silkline.fetch.browser import session
from silkline.fetch.browser.devtools import DevToolsError, Message
from silkline.fetch.browser.program import MAX_HEAP
from silkline.fetch.browser.protocol import Broken, Navigation, Rendered, Showing, Shown
from silkline.fetch.browser.settling import RESTLESS, Settling
from silkline.fetch.browser.steps import StepError, Steps
from silkline.fetch.browser.tab import ScriptError, Tab
from silkline.fetch.browser.traffic import Traffic
from silkline.options.steps import Wait, acts
from silkline.rules import urls
from silkline.rules.page_calls import PageCall

_GRACE = RESTLESS + 1  # after its calls have timed out, for the page to settle without them
_SECONDS_FOR_LEFTOVERS = 2.0
_CRASHED = f"its tab crashed, as it does when a page takes over {MAX_HEAP} MB"


class _State(msgspec.Struct):
    """What the page says of itself, which its own scripts could tamper with."""

    url: str
    size: int
    error: str


class Page:
    """Used once. `is_sound` then says whether its tab is fit for another."""

    def __init__(self, tab: Tab, showing: Showing) -> None:
        self.is_sound = False
        self._tab = tab
        self._showing = showing
        self._ending: asyncio.Future[Rendered | Navigation | Broken] = asyncio.Future()
        self._traffic = Traffic(tab, showing, self._leave, self._fail)
        self._settling = Settling(tab, self._traffic, self._begin_phase)
        self._steps = Steps(tab, self._settling)
        self._steps_left = list(showing.steps)
        self._cookies_before: list[bytes] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self.take = self._traffic.take

    async def show(self) -> Shown:
        tab, gone = self._tab, self._tab.devtools.gone
        tab.listener = self._hear
        self._begin_phase()
        driving = asyncio.create_task(self._drive())
        try:
            await asyncio.wait([self._ending, gone], return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._end(Broken("the browser ended while it had the page", blameless=True))
            driving.cancel()
            tab.listener = None
            if self._timer:
                self._timer.cancel()
            await self._traffic.stop()
        shown = Shown(self._ending.result(), self._traffic.calls)
        try:
            async with asyncio.timeout(_SECONDS_FOR_LEFTOVERS + self._showing.timeout / 10):
                await self._gather_leftovers(shown)
        except (DevToolsError, ScriptError, TimeoutError):
            if not isinstance(shown.ending, Broken):  # it may have set a cookie that matters
                shown.ending = Broken("it stopped answering at the end", blameless=gone.done())
        return shown

    async def _gather_leftovers(self, shown: Shown) -> None:
        if self._cookies_before is not None:
            shown.cookies = self._cookies_before, await session.cookies(self._tab)
        if isinstance(shown.ending, Broken):
            return
        if self._showing.keeps_storage or _has_moved(shown.ending, self._showing.url):
            shown.storage = await session.storage(self._tab, self._showing.url)
        self.is_sound = True

    async def _drive(self) -> None:
        try:
            self._end(await self._render())
        except StepError as error:
            self._end(Broken(str(error), retries=0))
        except (DevToolsError, ScriptError, msgspec.ValidationError) as error:
            await asyncio.sleep(0.2)  # a navigation or a crash, if that is the cause, says more
            self._end(Broken(f"the browser could not go on with it: {error}", retries=1))
        except Exception as error:
            self._fail(error)

    async def _render(self) -> Rendered | Broken:
        tab, showing, left = self._tab, self._showing, self._steps_left
        self._cookies_before = await session.give_cookies(tab, showing.cookie_lines)
        async with session.stored(tab, showing.url, showing.storage):
            await tab.load(showing.url)
            if not (left and isinstance(left[0], Wait)):
                await self._settling.settle()
            while left:
                if acts(step := left[0]):  # so it is done with, even if it leads to another page
                    del left[0]
                await self._steps.take(step)
                if not acts(step):
                    del left[0]
        rendered = await self._snapshot()
        look = rendered.look if isinstance(rendered, Rendered) else None
        if look and look.is_waiting and not showing.steps:
            await self._settling.wait_for_text()
            return await self._snapshot()
        return rendered

    async def _snapshot(self) -> Rendered | Broken:
        limit = self._showing.max_size
        if self._traffic.has_flooded:
            return Broken("it sent far more than a page may", retries=0)
        state = msgspec.convert(await self._tab.evaluate("__silkline.state()"), _State)
        if state.size <= limit:
            root = (await self._tab.ask("DOM.getDocument", depth=0))["root"]["backendNodeId"]
            self._tab.tell("DOM.disable")
            found = await self._tab.ask(
                "DOM.getOuterHTML", backendNodeId=root, includeShadowDOM=True
            )
            if len(html := found["outerHTML"].encode(errors="replace")) <= limit:
                look = shells.look_at(html) if shells.may_be_shell(html) else None
                return Rendered(html, state.url, self._steps.results, state.error[:300], look)
        why = f"once rendered, it is larger than --max-size ({limit:,} bytes)"
        return Broken(why, retries=0, kind="too_large")

    def _begin_phase(self, extra: float = 0.0) -> None:
        seconds = self._showing.timeout + extra
        self._traffic.begin_phase(time.monotonic() + seconds)
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds + _GRACE, self._time_out)

    def _time_out(self) -> None:
        why = f"{self._settling.trouble} within --timeout ({self._showing.timeout:g} s)"
        self._end(Broken(why, retries=1))

    def _hear(self, event: str, details: Message) -> None:
        if self._tab.has_crashed:
            self._end(Broken(_CRASHED, retries=1))
        elif event == "Page.frameNavigated" and details["frame"]["id"] == self._tab.frame:
            if not urls.is_web(url := details["frame"]["url"]):
                self._end(Broken(f"it went to {url[:100]}, which is not a web page", retries=0))
        else:
            self._traffic.hear(event, details)

    def _leave(self, call: PageCall) -> None:
        self._end(Navigation(call, list(self._steps_left)))

    def _end(self, ending: Rendered | Navigation | Broken) -> None:
        if not self._ending.done():
            self._ending.set_result(ending)

    def _fail(self, error: BaseException) -> None:
        with suppress(asyncio.InvalidStateError):
            self._ending.set_exception(error)


def _has_moved(ending: Rendered | Navigation, url: str) -> bool:
    return isinstance(ending, Navigation) or not urls.is_same_place(ending.url, url)
