"""Runs a spider's methods, whatever their style, and gathers what they give."""

import asyncio
import inspect
import time
from collections.abc import Generator
from contextlib import aclosing
from typing import Any

import msgspec

from silkline.engine.deadline import Deadline, Overdue
from silkline.engine.jobs import Jobs, Parent, skipped
from silkline.errors import Skip, UsageError
from silkline.outputs.item_log import OUTLINE
from silkline.rules.job import Job
from silkline.spider import Spider, tally
from silkline.spider.callbacks import awaited, each_of
from silkline.spider.items import checked, encode_item
from silkline.spider.request import Link, Outlined, Request
from silkline.store.protocol import Results


class Yield(msgspec.Struct):
    """All that one callback gave. None of it counts until its page settles."""

    results: Results = msgspec.field(default_factory=Results)
    counters: dict[str, int] = {}
    offered: dict[str, int] = {}
    skip: Skip | None = None  # the page itself is to be listed as skipped


class Callbacks:
    def __init__(self, spider: Spider, jobs: Jobs, deadline: Deadline) -> None:
        self._spider = spider
        self._jobs = jobs
        self._deadline = deadline
        self.blocked = 0.0  # seconds that plain callbacks have kept the event loop from running

    async def run(self, name: str, subject: Any, kwargs: dict[str, Any], parent: Parent) -> Yield:
        """Call a callback with its response, or an errback with its failure."""
        given = Yield()
        task, deadline = asyncio.current_task(), self._deadline
        deadline.started[task] = started = time.monotonic()
        outer = tally.counters.set(given.counters)
        try:
            try:
                result = getattr(self._spider, name)(subject, **kwargs)
            finally:
                self.blocked += time.monotonic() - started
            if isinstance(result, Generator) and not self._awaits_items:
                self._drain(result, parent, given)
            else:
                async with asyncio.timeout(deadline.seconds):
                    await self._drain_async(result, parent, given)
        except (Overdue, TimeoutError) as error:
            if time.monotonic() > deadline.cutoff:
                raise asyncio.CancelledError from None
            if time.monotonic() - started < deadline.seconds - 0.01:
                raise
            why = f"{name}() ran for longer than --callback-timeout ({deadline.seconds:g} s)"
            raise TimeoutError(why).with_traceback(error.__traceback__) from None
        except asyncio.CancelledError as error:
            if task and task.cancelling():
                raise
            # Taken for the worker stopping, this would put the page back again and again.
            raise RuntimeError(f"{name}() awaited something that was cancelled") from error
        finally:
            del deadline.started[task]
            tally.counters.reset(outer)
        return given

    @property
    def _awaits_items(self) -> bool:
        return inspect.iscoroutinefunction(self._spider.process_item)

    def _drain(self, results: Generator[Any, None, None], parent: Parent, given: Yield) -> None:
        started = time.monotonic()
        try:
            for each in results:
                try:
                    if isinstance(each, Request | Skip | Link):
                        self._take(each, parent, given)
                    elif isinstance(each, Outlined):
                        item = self._spider.process_item(each.item)
                        self._keep(item, given.results, OUTLINE + encode_item(each.outline))
                    elif each is not None:
                        self._keep(self._spider.process_item(checked(each)), given.results)
                except UsageError as error:
                    results.throw(error)  # so that the traceback shows the yield
                    raise
        finally:
            self.blocked += time.monotonic() - started

    async def _drain_async(self, result: Any, parent: Parent, given: Yield) -> None:
        async with aclosing(each_of(result)) as results:
            async for each in results:
                try:
                    if isinstance(each, Request | Skip | Link):
                        self._take(each, parent, given)
                    elif isinstance(each, Outlined):
                        item = await awaited(self._spider.process_item(each.item))
                        self._keep(item, given.results, OUTLINE + encode_item(each.outline))
                    else:
                        item = await awaited(self._spider.process_item(checked(each)))
                        self._keep(item, given.results)
                except UsageError as error:
                    await results.athrow(error)
                    raise

    def _take(self, found: Request | Skip | Link, parent: Parent, given: Yield) -> None:
        if isinstance(found, Request):
            self._jobs.admit(found, parent, given.results, given.offered)
        elif isinstance(found, Link):
            key = self._jobs.key(Job(found.url, parent.job.seed))
            given.results.links.append((key, parent.job.url))
        elif found.url is None:
            given.skip = found
        else:
            given.results.records.append(skipped(found, parent.job.url))

    def _keep(self, item: Any, results: Results, outline: bytes = b"") -> None:
        if item is None:
            tally.count("items/dropped")
        else:
            results.items.append(encode_item(checked(item)) + outline)
