"""A user's own output, and what fits it to the item log."""

import asyncio
import inspect
import logging
import queue
import threading
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from typing import Any

import msgspec

from silkline.errors import OutputError, OutputUnreachableError, UsageError
from silkline.outputs.protocol import Place, SinkDefaults, Written
from silkline.outputs.threads import fulfil

log = logging.getLogger("silkline")


class Output:
    """Extend this, and pass an instance as `output=`.

    Plain methods all run in one thread of their own, so they may block. Async ones run on the
    crawl's event loop. Each worker has its own copy, and one at a time has the output open.

    `ConnectionError` and `TimeoutError` are waited out for `patience` seconds: the output is
    closed, opened and given the batch again. Any other error stops the crawl with status 3 and a
    traceback, and the same call resumes at that batch.
    """

    @property
    def name(self) -> str:
        """What the crawl remembers this output's progress by. Set it to use one class twice."""
        return vars(self).get("_name") or type(self).__name__

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    def open(self) -> Any:
        """Called before the first `write`, by a resumed crawl too: keep what is already there."""

    def write(self, items: dict[str, dict[str, Any]]) -> Any:
        """Keep a batch for good before returning. It maps ids to up to 500 items, in order.

        An id is `RUN:N`, with N from 1 and a new RUN for each run. After a kill the last batch may
        come again, with the same ids. After a power cut an id may come again with another item, so
        let a write replace what its id held.
        """
        raise NotImplementedError(f"{type(self).__name__} has no write()")

    def forget_after(self, run: str, count: int) -> Any:
        """Delete what you hold under `RUN:N` for this run and any N above `count`, if you can.

        It is called whenever writing starts or resumes, and seldom finds anything. Without it, a
        power cut can leave items under ids that the run does not reach again.
        """

    def close(self) -> Any:
        """Called after each `open` that succeeded, unless the crawl stops while a call hangs."""


class OwnSink(SinkDefaults):
    """Calls a user's `Output` as a `Sink`."""

    def __init__(self, output: Output) -> None:
        if type(output).write is Output.write and "write" not in vars(output):
            raise UsageError(f"{type(output).__name__} needs a write(self, items) method")
        self.name = output.name
        self._output = output
        self._run = ""
        self._position = 0
        self._opened = False
        self._calls: queue.SimpleQueue[Callable[[], None] | None] | None = None
        self._latest: Future[Any] | None = None
        self.loop: asyncio.AbstractEventLoop | None = None

    def open(self, run: str, place: Place) -> Place:
        self._run, self._position = run, place.position
        if not self._opened:
            self._call("open")
            self._opened = True
        return place

    def undo(self) -> None:
        self._change("forget_after", self._run, self._position)

    def write(self, position: int, items: list[bytes]) -> Written:
        numbered = enumerate(map(msgspec.json.decode, items), position + 1)
        self._change("write", {f"{self._run}:{n}": item for n, item in numbered})
        return Written()

    def _change(self, method: str, *arguments: Any) -> None:
        try:
            self._call(method, *arguments)
        except OutputUnreachableError:
            with suppress(OutputError):  # a broken connection is only mended by a new one
                self._close()
            raise

    def release(self, finished: bool) -> None:
        try:
            if self._latest and not self._latest.done():  # it hangs, and so would `close`
                self._latest.cancel()
            else:
                self._close()
        finally:
            if self._calls:
                self._calls.put(None)
                self._calls = None

    def _close(self) -> None:
        if self._opened:
            self._opened = False
            self._call("close")

    def _call(self, method: str, *arguments: Any) -> None:
        try:
            self._latest = self._in_its_thread(getattr(self._output, method), *arguments)
            # Judged by what it returns, since a decorator can hide that a method is async.
            if inspect.isawaitable(result := self._latest.result()):
                assert self.loop
                self._latest = asyncio.run_coroutine_threadsafe(_awaited(result), self.loop)
                self._latest.result()
        except (ConnectionError, TimeoutError) as error:
            raise OutputUnreachableError(f"{self.name} is out of reach ({error})") from error
        except CancelledError:
            raise OutputError(f"{self.name}.{method}() was cancelled") from None
        except (Exception, SystemExit) as error:
            where = f"{self.name}.{method}()"
            log.error("%s raised an error", where, extra={"trace": traceback.format_exc()})
            raise OutputError(f"{where} raised {type(error).__name__}: {error}") from error

    def _in_its_thread(self, method: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Always the same thread, since many database clients are bound to their first."""
        if self._calls is None:
            self._calls = queue.SimpleQueue()
            calls = self._calls

            def serve() -> None:
                while call := calls.get():
                    call()

            threading.Thread(target=serve, name="silkline-output", daemon=True).start()
        result: Future[Any] = Future()
        result.set_running_or_notify_cancel()
        self._calls.put(lambda: fulfil(result, method, *arguments))
        return result


async def _awaited(result: Awaitable[Any]) -> None:
    await result
