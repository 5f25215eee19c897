"""Running a crawl from Python."""

import asyncio
import logging
import signal
from collections.abc import AsyncGenerator, Callable, Mapping
from typing import Any, Self

from silkline.errors import UsageError
from silkline.options import values
from silkline.options.settings import Settings
from silkline.outputs.stream import StreamSink
from silkline.report import Report
from silkline.run.plan import Plan
from silkline.run.runner import Runner
from silkline.run.worker import CrawlWorker
from silkline.spider import Spider


def crawl(
    spider: type[Spider] | Spider,
    *,
    output: Any = None,
    settings: Settings | None = None,
    arguments: Mapping[str, Any] | None = None,
    **options: Any,
) -> Report:
    """Run a spider until it finishes or stops, and return the report.

    `output` is what `-o` takes, an `Output`, or a list of those. `arguments` are for a spider
    class. `options` are single settings, such as `per_host=4`; they win over `settings`, which wins
    over the spider's own.

    An unhealthy crawl raises nothing: look at `report.healthy`. Ctrl-C stops the crawl cleanly and
    then raises `KeyboardInterrupt`. It also works inside a running event loop, as in a notebook.
    """
    report = Runner(prepare(spider, output, settings, arguments, options)).run()
    if report.signal:
        signal.raise_signal(report.signal)
    return _logged_if_bad(report)


async def acrawl(
    spider: type[Spider] | Spider,
    *,
    output: Any = None,
    settings: Settings | None = None,
    arguments: Mapping[str, Any] | None = None,
    **options: Any,
) -> Report:
    """`crawl` on the running event loop. Cancelling it stops the crawl cleanly."""
    plan = prepare(spider, output, settings, arguments, options)
    return _logged_if_bad(await _on_this_loop(plan))


class Stream:
    """The items of a crawl, for `async for`. `report` is there once they have run out."""

    def __init__(self, make: Callable[[StreamSink], Plan]) -> None:
        # The generator must not refer to this object, or leaving the loop would not end it.
        self._reports: list[Report] = []
        self._items = _streamed(make, self._reports)

    @property
    def report(self) -> Report | None:
        return self._reports[0] if self._reports else None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> dict[str, Any]:
        return await anext(self._items)

    async def aclose(self) -> None:
        """Stop the crawl now. The same call resumes it."""
        await self._items.aclose()


def stream(
    spider: type[Spider] | Spider,
    *,
    output: Any = None,
    settings: Settings | None = None,
    arguments: Mapping[str, Any] | None = None,
    **options: Any,
) -> Stream:
    """Run a spider and give its items as they are committed, each as a dict of JSON values.

    The crawl waits for a slow reader, and stops when the loop is left. When it is resumed, the last
    batch may come again. Once the items have run out, the stream has a `report`.
    """
    others = () if output is None else values.several(output)
    return Stream(lambda sink: prepare(spider, [sink, *others], settings, arguments, options))


async def _streamed(
    make: Callable[[StreamSink], Plan], reports: list[Report]
) -> AsyncGenerator[dict[str, Any], None]:
    sink = StreamSink()
    running = asyncio.create_task(_on_this_loop(make(sink)))
    running.add_done_callback(lambda _: sink.end())
    try:
        async for item in sink.read():
            yield item
        reports.append(_logged_if_bad(await running))
    finally:
        sink.abandon()
        running.cancel()
        await asyncio.wait([running])


async def _on_this_loop(plan: Plan) -> Report:
    if plan.spider.settings.workers > 1:
        raise UsageError("`workers` starts processes, which crawl() can do and async calls cannot")
    return await CrawlWorker(plan).run()


def _logged_if_bad(report: Report) -> Report:
    """A bad crawl says so even to a program that never looks at its report."""
    if report.exit_code:
        why = "; ".join(filter(None, [report.reason, *report.problems]))
        logging.getLogger("silkline").error("the crawl %s ended badly: %s", report.name, why)
    return report


def prepare(
    spider: type[Spider] | Spider,
    output: Any,
    settings: Settings | None,
    arguments: Mapping[str, Any] | None,
    options: Mapping[str, Any],
) -> Plan:
    """Make the spider, layer its settings, and check all that can be before any request."""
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
    spider.settings = spider.vet_settings(Settings(**{**given, **options}))
    return Plan(spider, [*(() if output is None else values.several(output)), *spider.outputs])
