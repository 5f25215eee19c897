"""Where a count goes: to the page whose callback is running, or else to the crawl."""

import logging
from contextvars import ContextVar

counters: ContextVar[dict[str, int] | None] = ContextVar("silkline_counters", default=None)


def add(into: dict[str, int], name: str, change: int = 1) -> None:
    into[name] = into.get(name, 0) + change


def count(name: str, change: int = 1) -> None:
    if (current := counters.get()) is not None:
        add(current, name, change)


def count_log_record(record: logging.LogRecord) -> bool:
    """A logging filter that lets everything through."""
    if record.levelno >= logging.WARNING:
        count("log/error" if record.levelno >= logging.ERROR else "log/warning")
    return True
