"""The process that reads one PDF.

In:  a line with the parent's pid, the seconds allowed and the PDF's size; then the PDF.
Out: the line `ready`, after which any failure is the document's; then the line `html` and the
     page, or a line with a cause and its message.
"""

import os
import resource
import signal
import sys
import threading
import time
from contextlib import suppress

from silkline.pdf import markup, reading
from silkline.pdf.limits import MAX_MEMORY, UnreadablePdf


def main() -> None:
    parent, seconds, size = sys.stdin.buffer.readline().split()
    threading.Thread(target=_end_with, args=[int(parent)], daemon=True).start()
    _lower(resource.RLIMIT_CORE, 0)
    _lower(resource.RLIMIT_AS, MAX_MEMORY)
    reading.start()
    _say("ready\n")
    try:
        body = sys.stdin.buffer.read(int(size))
        _end_in(float(seconds))
        answer = "html\n" + markup.page(reading.read(body))
    except UnreadablePdf as error:
        answer = f"{error.cause}\n{error}"
    except MemoryError:
        os.abort()  # as pdfium does
    signal.alarm(0)  # a parent that is slow to listen is no fault of the document's
    _say(answer)
    os._exit(0)  # freeing everything first would only take time


def _say(text: str) -> None:
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.buffer.flush()


def _lower(kind: int, most: int) -> None:
    present = resource.getrlimit(kind)[0]
    if present == resource.RLIM_INFINITY or present > most:
        with suppress(ValueError, OSError):  # macOS may refuse to limit memory
            resource.setrlimit(kind, (most, most))


def _end_in(seconds: float) -> None:
    """With no handler, the kernel ends the process whatever pdfium is doing."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    signal.setitimer(signal.ITIMER_REAL, min(max(seconds, 1e-6), 1e8))  # 0 would mean never


def _end_with(parent: int) -> None:
    """This runs even while pdfium loops, because ctypes lets go of the GIL."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
