"""`--log-format json`: standard error as one JSON object a line."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

from silkline.options.values import without_password


def say(event: str, level: str = "info", **fields: Any) -> None:
    time = datetime.now(UTC).isoformat(timespec="milliseconds")
    line = {"time": time, "level": level, "event": event, **msgspec.to_builtins(fields)}
    with suppress(OSError):  # one write, so that threads cannot interleave
        sys.stderr.write(json.dumps(line) + "\n")


class Messages(logging.Handler):
    """Unlike the text log, it leaves nothing out."""

    def emit(self, record: logging.LogRecord) -> None:
        fields = {"logger": record.name, "message": without_password(self.format(record))}
        if trace := getattr(record, "trace", None):
            fields["traceback"] = without_password(trace)
        say("log", record.levelname.lower(), **fields)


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
