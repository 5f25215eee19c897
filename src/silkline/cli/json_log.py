"""`--log-format json`: standard error as one JSON object a line."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

from silkline.options.messages import without_password


def line(event: str, level: str, /, **fields: Any) -> str:
    time = datetime.now(UTC).isoformat(timespec="milliseconds")
    return (
        json.dumps({"time": time, "level": level, "event": event, **msgspec.to_builtins(fields)})
        + "\n"
    )


def say(event: str, level: str = "info", **fields: Any) -> None:
    with suppress(OSError):  # one write, so that threads cannot interleave
        sys.stderr.write(line(event, level, **fields))


class Messages(logging.Handler):
    """Unlike the text log, it leaves nothing out."""

    def emit(self, record: logging.LogRecord) -> None:
        say("log", record.levelname.lower(), **fields_of(record, self.format(record)))


def fields_of(record: logging.LogRecord, message: str) -> dict[str, Any]:
    fields = {"logger": record.name, "message": without_password(message)}
    if trace := getattr(record, "trace", None):
        fields["traceback"] = without_password(trace)
    return fields


@contextmanager
def capturing() -> Iterator[None]:
    """Write warnings and the logs of other libraries as JSON too."""
    handler = Messages()
    logging.root.addHandler(handler)
    logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        logging.root.removeHandler(handler)
