"""`--log-file`: every message with its time, whatever standard error is spared."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any, TextIO

from silkline.cli import json_log, terminal
from silkline.errors import SilklineError, UsageError
from silkline.options import values


class LogFile(logging.Handler):
    """It is appended to, a whole message at a time, so several commands may share it."""

    def __init__(self, file: TextIO, as_json: bool) -> None:
        super().__init__()
        self._file = file
        self._as_json = as_json

    def emit(self, record: logging.LogRecord) -> None:
        text, trace = terminal.one_line(self.format(record)), getattr(record, "trace", None)
        fields = json_log.fields_of(record, self.format(record))
        self.say(f"{text}\n{trace.rstrip()}" if trace else text, "log", record.levelname, **fields)

    def say(self, text: str, event: str, level: str, /, **fields: Any) -> None:
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        line = f"{time} {level.upper()} {terminal.safe(text)}\n"
        with suppress(OSError):  # a full disk will stop the crawl by its state or its output
            self._file.write(
                json_log.line(event, level.lower(), **fields) if self._as_json else line
            )
            self._file.flush()


@contextmanager
def logging_to(path: str | None, as_json: bool) -> Iterator[LogFile | None]:
    if not path:
        yield None
        return
    try:
        file = values.home_path(path).open("a", encoding="utf-8", errors="replace")
    except OSError as error:
        raise UsageError(f"cannot write {path} as --log-file: {error.strerror}") from None
    handler, logger = LogFile(file, as_json), logging.getLogger("silkline")
    logger.addHandler(handler)
    try:
        yield handler
    except SilklineError as error:
        handler.say(str(error), "error", "error", message=terminal.safe(str(error)))
        raise
    finally:
        logger.removeHandler(handler)
        with suppress(OSError):
            file.close()
