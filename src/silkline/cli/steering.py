"""The commands that steer a crawl, and the one that shows it in a browser."""

import asyncio
import os
from argparse import Namespace
from collections.abc import Awaitable, Callable
from contextlib import suppress

from silkline.cli import terminal
from silkline.control import steering
from silkline.control.finding import reading
from silkline.control.reader import Reader
from silkline.options.extras import extra


def pause(options: Namespace) -> int:
    return _steer(options, steering.pause)


def resume(options: Namespace) -> int:
    return _steer(options, steering.resume)


def pace(options: Namespace) -> int:
    return _steer(options, lambda reader: steering.set_pace(reader, options.host, options.delay))


def retry(options: Namespace) -> int:
    return _steer(options, steering.retry)


def _steer(options: Namespace, change: Callable[[Reader], Awaitable[str]]) -> int:
    async def run() -> str:
        async with reading(options.state, options.name) as reader:
            return await change(reader)

    terminal.say(asyncio.run(run()))
    return 0


def dashboard(options: Namespace) -> int:
    serving = extra("dashboard", "dashboard").serving
    token = os.environ.get("SILKLINE_DASHBOARD_TOKEN")

    async def run() -> None:
        async with reading(options.state, options.name) as reader:
            pass  # the dashboard opens the state for each request, so none is held open here
        async with serving(
            reader, options.host, options.port, token, options.allow_host
        ) as address:
            print(f"The dashboard of {reader.name} is at {address}", flush=True)
            await asyncio.Event().wait()

    with suppress(KeyboardInterrupt):
        asyncio.run(run())
    return 0
