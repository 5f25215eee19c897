"""Standard error: messages in which crawled text cannot drive the terminal."""

import logging
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from silkline.options.messages import without_password

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_BURST = 10  # messages in each period; the rest are in `silkline failures`
_PERIOD = 10.0


def safe(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], without_password(text))


def one_line(text: str) -> str:
    return safe(text).replace("\n", " ")


def say(text: str) -> None:
    with suppress(OSError):  # a closed or full standard error must not end a crawl
        print(safe(text), file=sys.stderr, flush=True)


class Messages(logging.Handler):
    """Shows the log: each traceback once, and silkline's own complaints at a readable rate."""

    def __init__(self, write: Callable[[str], None]) -> None:
        super().__init__()
        self._write = write
        self._since = 0.0
        self._shown = 0
        self._traces: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        text = self.format(record)
        if record.name in ("silkline", "silkline.requests"):
            text = one_line(text)
            if record.levelno >= logging.WARNING and self._is_flooding():
                return
        trace = getattr(record, "trace", None) or ""
        where = "".join(re.findall(r'File ".*', trace))
        if trace and where not in self._traces:
            self._traces.add(where)
            text += "\n" + trace.rstrip()
        self._write(text)

    def _is_flooding(self) -> bool:
        if time.monotonic() - self._since > _PERIOD:
            self._since, self._shown = time.monotonic(), 0
        self._shown += 1
        if self._shown == _BURST + 1:
            self._write("(more messages are left out; `silkline failures` lists every failure)")
        return self._shown > _BURST
