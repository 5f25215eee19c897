"""Watching the workers of a crawl from a test, faster than `silkline status` could."""

import asyncio
from pathlib import Path

from silkline.control.finding import reading
from silkline.errors import UsageError
from support.waiting import wait_until


def status_of(state):
    """The store's `Snapshot`, or None before the crawl has begun."""

    async def read():
        async with reading(str(state), None) as reader:
            return await reader.store.snapshot()

    try:
        return asyncio.run(read())
    except UsageError:
        return None


def wait_for_status(state, condition, what):
    return wait_until(lambda: (s := status_of(state)) and condition(s) and s, what)


def wait_for_workers(state, count):
    """The process ids of the workers, once there are `count`."""
    status = wait_for_status(state, lambda s: len(s.workers) == count, f"{count} workers")
    return {worker.pid for worker in status.workers}


def wait_to_say(running, text):
    wait_until(lambda: text in running.stderr, f"the command to say {text!r}")


def has_ended(pid):
    """True also of an orphan that nothing has reaped."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True
