"""Running a crawl from Python."""

import asyncio
import signal
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import uvloop

from silkline import values
from silkline.errors import UsageError
from silkline.report import Report
from silkline.settings import Settings
from silkline.spider import Spider
from silkline.wiring import Crawl


def crawl(
    spider: type[Spider] | Spider,
    *,
    output: Any = None,
    settings: Settings | None = None,
    arguments: Mapping[str, Any] | None = None,
    **options: Any,
) -> Report:
    """Run a spider until it finishes or stops, and return the report.

    `output` is what `-o` takes, or a list of those. `arguments` are for a spider class. `options`
    are single settings; they win over `settings`, which wins over the spider's own.

    An unhealthy crawl raises nothing: look at `report.healthy`. Ctrl-C stops the crawl cleanly and
    then raises `KeyboardInterrupt`. It also works inside a running event loop, as in a notebook.
    """
    job = prepare(spider, output, settings, arguments, options)
    report = run_to_end(job)
    if report.exit_code > 128:
        signal.raise_signal(report.exit_code - 128)
    return report


async def acrawl(
    spider: type[Spider] | Spider,
    *,
    output: Any = None,
    settings: Settings | None = None,
    arguments: Mapping[str, Any] | None = None,
    **options: Any,
) -> Report:
    """`crawl` on the running event loop. Cancelling it stops the crawl cleanly."""
    return await prepare(spider, output, settings, arguments, options).run()


def prepare(
    spider: type[Spider] | Spider,
    output: Any,
    settings: Settings | None,
    arguments: Mapping[str, Any] | None,
    options: Mapping[str, Any],
) -> Crawl:
    if isinstance(spider, type) and issubclass(spider, Spider):
        spider = spider(**(arguments or {}))
    elif not isinstance(spider, Spider):
        raise UsageError(f"expected a silkline.Spider or a subclass of it, not {spider!r}")
    elif arguments:
        raise UsageError("`arguments` are for a spider class; an instance already has its own")
    # Kept apart, so that one call's options do not carry over to the next with this instance.
    own = vars(spider).setdefault("_own_settings", spider.settings)
    layers = [Settings(**each) if isinstance(each, Mapping) else each for each in (own, settings)]
    given = {name: value for each in layers if each for name, value in each.given().items()}
    spider.settings = Settings(**{**given, **options})
    return Crawl(spider, () if output is None else values.several(output))


def run_to_end(job: Crawl) -> Report:
    with _signals_interrupt(job):
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:
            with ThreadPoolExecutor(1, "silkline") as thread:
                return thread.submit(lambda: uvloop.run(job.run())).result()
        return uvloop.run(job.run())


@contextmanager
def _signals_interrupt(job: Crawl) -> Iterator[None]:
    """The first SIGINT or SIGTERM stops the crawl cleanly, and a second acts as it used to."""
    before: dict[int, Any] = {}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def interrupt(number: int, _frame: object) -> None:
        restore()
        job.interrupt(number)

    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            before[number] = signal.signal(number, interrupt)
    try:
        yield
    finally:
        restore()
