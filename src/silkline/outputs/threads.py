"""Blocking work that must not keep the process alive, as `asyncio.to_thread`'s would."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


def fulfil(result: Future[T], function: Callable[[*Arguments], T], *arguments: *Arguments) -> None:
    try:
        result.set_result(function(*arguments))
    except BaseException as error:
        result.set_exception(error)


async def in_thread(function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    work = result, function, *arguments
    threading.Thread(target=fulfil, args=work, name="silkline-output", daemon=True).start()
    return await asyncio.wrap_future(result)
