"""Waits until a page has done what it is going to do. `page.js` has the half that runs in it."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from silkline.fetch.browser.tab import Tab
from silkline.fetch.browser.traffic import Traffic

LONGEST_TIMER = 2.0  # seconds; a longer one is taken for a poll or a time limit
RESTLESS = 3.0  # how long timers and changes may go on, in all, as a clock's never end
PATIENT = 10.0  # in place of both, for a page that has shown nothing yet
_UNSETTLED = "it did not settle"


class Settling:
    """Waits for one page. `trouble` says what has not happened, should the time run out."""

    def __init__(self, tab: Tab, traffic: Traffic, begin_phase: Callable[[float], None]) -> None:
        self.trouble = _UNSETTLED
        self.begin_phase = begin_phase  # gives the page its timeout afresh, and some seconds more
        self._tab = tab
        self._traffic = traffic

    async def settle(self) -> None:
        """Until the page has loaded, no call or short timer is open, and nothing changes."""
        budget, self.trouble = RESTLESS, _UNSETTLED
        self.begin_phase(0)
        while True:
            await self._traffic.drained()
            budget -= await self._quiet(LONGEST_TIMER, budget)
            if self._traffic.is_at_rest:
                return

    async def wait_for_text(self) -> None:
        """For a page that has settled with nothing to show, as behind a splash screen."""
        self.begin_phase(PATIENT)
        await self._quiet(PATIENT, PATIENT, until_changed=True)
        await self.settle()

    async def _quiet(self, longest: float, budget: float, until_changed: bool = False) -> float:
        code = f"__silkline.quiet({longest * 1000}, {budget * 1000}, {int(until_changed)})"
        began = time.monotonic()
        await self._tab.evaluate(code)
        return time.monotonic() - began

    async def settle_briefly(self) -> None:
        """After a wait that the user chose, which is for pages that never settle by themselves."""
        with suppress(TimeoutError):
            async with asyncio.timeout(LONGEST_TIMER):
                await self.settle()
