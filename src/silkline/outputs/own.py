"""A user's own output, and what fits it to the item log."""

import asyncio
import inspect
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import msgspec

from silkline.errors import OutputError, OutputUnreachableError
from silkline.outputs.protocol import Onward, Place, Written
from silkline.threads import fulfil


class Output:
    """Extend this, and pass an instance as `output=`.

    Plain methods all run in one thread of their own, so they may block. Async ones run on the
    crawl's event loop. In a fleet, one worker at a time has the output open.

    `ConnectionError` and `TimeoutError` are waited out for `patience` seconds, and the batch is
    given again. Any other error stops the crawl, with nothing lost.
    """

    @property
    def name(self) -> str:
        """What the crawl remembers this output's progress by. Set it to use one class twice."""
        return vars(self).get("_name") or type(self).__name__

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    def open(self) -> Any:
        """Called before the first `write`."""

    def write(self, items: dict[str, dict[str, Any]]) -> Any:
        """Keep a batch for good before returning. It maps ids to items, in order.

        After a kill the last batch may come again, with the same ids.
        """
        raise NotImplementedError(f"{type(self).__name__} has no write()")

    def close(self) -> Any:
        """Called when the worker ends, if `open` was."""


class OwnSink(Onward):
    def __init__(self, output: Output) -> None:
        self.name = output.name
        self._output = output
        self._run = ""
        self._opened = False
        self._calls: queue.SimpleQueue[Callable[[], None] | None] | None = None
        self.loop: asyncio.AbstractEventLoop | None = None

    def open(self, run: str, place: Place) -> Place:
        self._run = run
        if not self._opened:
            self._call(self._output.open)
            self._opened = True
        return place

    def write(self, position: int, items: list[bytes]) -> Written:
        numbered = enumerate(map(msgspec.json.decode, items), position + 1)
        self._call(self._output.write, {f"{self._run}:{n}": item for n, item in numbered})
        return Written()

    def release(self, finished: bool) -> None:
        try:
            if self._opened:
                self._opened = False
                self._call(self._output.close)
        finally:
            if self._calls:
                self._calls.put(None)
                self._calls = None

    def _call(self, method: Callable[..., Any], *arguments: Any) -> None:
        try:
            if inspect.iscoroutinefunction(method) and self.loop:
                asyncio.run_coroutine_threadsafe(method(*arguments), self.loop).result()
            else:
                self._in_its_thread(method, *arguments).result()
        except (ConnectionError, TimeoutError) as error:
            raise OutputUnreachableError(f"{self.name} is out of reach ({error})") from error
        except Exception as error:
            where = f"{self.name}.{method.__name__}()"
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
        self._calls.put(lambda: fulfil(result, method, *arguments))
        return result
