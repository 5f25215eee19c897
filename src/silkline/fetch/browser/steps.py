"""Takes a request's steps on its page. `options/steps.py` says what each means."""

import asyncio
import errno
import json
import os
from base64 import b64decode
from typing import Any

from silkline.errors import OutputError
from silkline.fetch.browser.settling import Settling
from silkline.fetch.browser.tab import ScriptError, Tab
from silkline.options import values
from silkline.options.steps import (
    KEY_CODES,
    Click,
    Fill,
    Press,
    Screenshot,
    Script,
    Scroll,
    Step,
    Wait,
)

_LONGEST_SIDE = 16_000  # pixels of a screenshot
_AS = {"present": "", "visible": " visible", "usable": " visible and enabled"}
_NO_ROOM = errno.ENOSPC, errno.EDQUOT


class StepError(Exception):
    """A step is wrong for its page, so another attempt would end the same way."""


class Steps:
    """Takes one page's steps. `results` has the value of each `Script`."""

    def __init__(self, tab: Tab, settling: Settling) -> None:
        self.results: list[Any] = []
        self._tab = tab
        self._settling = settling

    async def take(self, step: Step) -> None:
        self._settling.begin_phase(0)
        self._settling.trouble = f"{self._shown(step)} did not end"
        try:
            match step:
                case Wait():
                    await self._wait(step)
                case Click():
                    await self._click(step)
                case Fill():
                    await self._fill(step)
                case Press():
                    await self._press(step)
                case Scroll():
                    await self._scroll(step)
                case Script():
                    self.results.append(await self._in_page("run", step.code))
                    await self._settling.settle()
                case Screenshot():
                    await self._screenshot(step)
        except ScriptError as error:
            raise StepError(f"{self._shown(step)}: {error}") from None

    def _shown(self, step: Step) -> str:
        """A script may hold a password."""
        return f"Script number {len(self.results) + 1}" if isinstance(step, Script) else repr(step)

    async def _in_page(self, function: str, *arguments: Any) -> Any:
        return await self._tab.evaluate(f"__silkline.{function}(...{json.dumps(arguments)})")

    async def _wait(self, step: Wait) -> None:
        if not isinstance(step.until, str):
            self._settling.begin_phase(step.until)
            await asyncio.sleep(step.until)
            await self._settling.settle()
            return
        if step.state in ("hidden", "absent"):
            await self._settling.settle_briefly()  # it may not even have come yet
            self._settling.trouble = f"{step.until!r} did not go"
            state = "visible" if step.state == "hidden" else "present"
            await self._in_page("waitFor", step.until, state, False)
        else:
            await self._wait_for(step.until, step.state)
        await self._settling.settle_briefly()

    async def _wait_for(self, selector: str, state: str = "usable") -> None:
        self._settling.trouble = f"nothing{_AS[state]} matched {selector!r}"
        await self._in_page("waitFor", selector, state)

    async def _click(self, step: Click) -> None:
        if step.repeat == 1 and not step.optional:
            await self._wait_for(step.selector)
        for _ in range(step.repeat):
            if (point := await self._in_page("aim", step.selector)) is None:
                return
            if point:
                where = {"x": point[0], "y": point[1], "button": "left", "clickCount": 1}
                await self._tab.ask("Input.dispatchMouseEvent", type="mousePressed", **where)
                await self._tab.ask("Input.dispatchMouseEvent", type="mouseReleased", **where)
            await self._settling.settle()

    async def _fill(self, step: Fill) -> None:
        await self._wait_for(step.selector)
        if await self._in_page("beginFilling", step.selector, step.text):
            await self._tab.ask("Input.insertText", text=step.text)
        await self._settling.settle()

    async def _press(self, step: Press) -> None:
        await self._wait_for(step.selector)
        await self._in_page("focus", step.selector)
        key = {"key": step.key, "code": step.key, "windowsVirtualKeyCode": KEY_CODES[step.key]}
        text = "\r" if step.key == "Enter" else ""
        await self._tab.ask("Input.dispatchKeyEvent", type="keyDown", text=text, **key)
        await self._tab.ask("Input.dispatchKeyEvent", type="keyUp", **key)
        await self._settling.settle()

    async def _scroll(self, step: Scroll) -> None:
        for _ in range(step.repeat):
            height = await self._in_page("scrollToEnd")
            await self._settling.settle()
            if await self._in_page("height") <= height:
                return

    async def _screenshot(self, step: Screenshot) -> None:
        path = values.home_path(step.path)
        how: dict[str, Any] = {"format": "png"}
        if path.suffix.lower() in (".jpg", ".jpeg"):
            how["format"] = "jpeg"
        if step.full_page:
            await self._in_page("loadImages")
            await self._settling.settle()
            size = (await self._tab.ask("Page.getLayoutMetrics"))["cssContentSize"]
            clip = {side: min(size[side], _LONGEST_SIDE) for side in ("width", "height")}
            how |= {"captureBeyondViewport": True, "clip": {"x": 0, "y": 0, "scale": 1, **clip}}
        picture = b64decode((await self._tab.ask("Page.captureScreenshot", **how))["data"])
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f".silkline-{os.getpid()}.partial")
            draft.write_bytes(picture)
            draft.replace(path)
        except (OSError, ValueError) as error:
            why = f"cannot write the screenshot {path}: {getattr(error, 'strerror', error)}"
            is_full = getattr(error, "errno", None) in _NO_ROOM
            raise (OutputError if is_full else StepError)(why) from None
