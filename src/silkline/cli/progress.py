"""Progress on standard error: a live line on a terminal, and a plain one now and then elsewhere."""

import logging
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from msgspec.structs import asdict

from silkline.cli import json_log, terminal
from silkline.options.messages import duration
from silkline.report import Totals

_FIRST_LINE = 5.0
_LONGEST_GAP = 60.0
_RATE_WINDOW = 10.0


class _Meter:
    """Puts the totals into words, with the rate over the last few seconds."""

    def __init__(self, totals: Callable[[], Totals | None]) -> None:
        self._totals = totals
        self._started = time.monotonic()
        self._samples: deque[tuple[float, int]] = deque()

    def read(self) -> tuple[str, int, int]:
        """A line of text, the requests that have ended, and all known requests."""
        totals, now = self._totals(), time.monotonic()
        if totals is None:
            return "starting", 0, 1
        ended = totals.ended
        self._samples.append((now, ended))
        while len(self._samples) > 2 and self._samples[1][0] < now - _RATE_WINDOW:
            self._samples.popleft()
        then, before = self._samples[0]
        rate = (ended - before) / (now - then) if now > then else 0.0
        left = totals.pending + totals.active
        line = (
            f"{duration(now - self._started)}  {totals.done:,} done, {totals.failed:,} failed,"
            f" {left:,} pending, {totals.items:,} items, {rate:,.1f}/s"
        )
        return line, ended, ended + left


@contextmanager
def showing(
    totals: Callable[[], Totals | None],
    live: bool,
    quiet: bool,
    as_json: bool = False,
    verbose: bool = False,
) -> Iterator[None]:
    """Show the log and the progress while the block runs."""
    with ExitStack() as stack:
        write: Callable[[str], None] = terminal.say
        if as_json:
            stack.enter_context(json_log.capturing())
        if as_json and not quiet:
            stack.enter_context(_lines(lambda: _say_json(totals())))
        elif live and not quiet and sys.stderr.isatty():
            write = stack.enter_context(_live(_Meter(totals)))
        elif not quiet:
            meter = _Meter(totals)
            stack.enter_context(_lines(lambda: terminal.say(meter.read()[0]), meter.read))
        handler = json_log.Messages() if as_json else terminal.Messages(write)
        logger = logging.getLogger("silkline")
        logger.setLevel(logging.INFO)
        handler.setLevel(logging.ERROR if quiet else logging.DEBUG if verbose else logging.INFO)
        requests = logging.getLogger("silkline.requests")
        stack.callback(requests.setLevel, requests.level)
        requests.setLevel(logging.DEBUG if verbose else requests.level)
        logger.addHandler(handler)
        logger.propagate = False
        stack.callback(logger.removeHandler, handler)
        yield


def _say_json(totals: Totals | None) -> None:
    if totals:
        json_log.say("progress", **asdict(totals))


@contextmanager
def _lines(say: Callable[[], None], begin: Callable[[], object] = tuple) -> Iterator[None]:
    ended = threading.Event()

    def run() -> None:
        ended.wait(0.5)
        begin()
        gap = _FIRST_LINE
        while not ended.wait(gap):
            say()
            gap = min(gap * 1.5, _LONGEST_GAP)

    threading.Thread(target=run, name="silkline-progress", daemon=True).start()
    try:
        yield
    finally:
        ended.set()


@contextmanager
def _live(meter: _Meter) -> Iterator[Callable[[str], None]]:
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table

    def render() -> Table:
        line, ended, known = meter.read()
        row = Table.grid(padding=(0, 2))
        row.add_column()
        row.add_column(no_wrap=True, max_width=console.width - 22)  # leaves room for an echoed ^C
        row.add_row(ProgressBar(total=known or 1, completed=ended, width=12), line)
        return row

    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    with Live(console=console, get_renderable=render, transient=True, redirect_stdout=False):
        yield lambda text: console.print(terminal.safe(text), soft_wrap=True)
