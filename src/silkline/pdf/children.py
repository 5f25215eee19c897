"""Runs a process for each PDF, so that a crash, a bomb or a hang costs only that document.

Threads wait for the processes. Unlike a loop's own subprocesses and semaphores, they work the same
under any event loop, and bound the children of all of a process's loops together.
"""

import asyncio
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from subprocess import PIPE, Popen
from typing import get_args

from silkline.errors import SilklineError, shortage
from silkline.pdf.limits import MAX_MEMORY, Cause, UnreadablePdf

# With -I -S the child sees the standard library, the folders named to it, and nothing else.
_START = "import sys; sys.path += sys.argv[1:]; from silkline.pdf.child import main; main()"
_SILKLINE_FOLDER = Path(__file__).parents[2]


async def convert(body: bytes, seconds: float, pdfium_folder: Path) -> str:
    flags = "-ISB" if sys.dont_write_bytecode else "-IS"
    child = _Child([sys.executable, flags, "-c", _START, str(_SILKLINE_FOLDER), str(pdfium_folder)])
    try:
        try:
            answer = _threads(os.getpid()).submit(child.run, body, seconds)
        except RuntimeError as error:
            raise _cannot_start(shortage(error) or str(error)) from error
        return await asyncio.wrap_future(answer)
    finally:
        child.kill()


@cache
def _threads(pid: int) -> ThreadPoolExecutor:
    """A pool for each `pid`, since threads do not survive a fork."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # A child inherits its thread's mask. So a signal to the whole process group never reaches it,
    # even as it starts, and the crawl alone decides whether to wait for it.
    mask = signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    return ThreadPoolExecutor(cores or 1, "silkline-pdf", signal.pthread_sigmask, mask)


class _Child:
    """One process, which one thread runs and another may kill, even before it has started."""

    def __init__(self, command: list[str]) -> None:
        self._command = command
        self._process: Popen[bytes] | None = None
        self._unwanted = threading.Event()

    def kill(self) -> None:
        self._unwanted.set()
        if self._process:
            self._process.kill()

    def run(self, body: bytes, seconds: float) -> str:
        try:
            # In a session of its own, it is not stopped by Ctrl-Z while its time runs on.
            self._process = process = Popen(
                self._command, stdin=PIPE, stdout=PIPE, stderr=PIPE, start_new_session=True
            )
        except (OSError, MemoryError) as error:
            raise _cannot_start(shortage(error) or str(error)) from error
        with process:
            try:
                if self._unwanted.is_set():
                    process.kill()
                assert process.stdin
                # `communicate` would write 4 KB at a time, and wait for the GIL after each.
                with suppress(BrokenPipeError):
                    process.stdin.write(f"{os.getpid()} {seconds} {len(body)}\n".encode())
                    process.stdin.write(body)
                output, complaints = process.communicate()
            finally:
                process.kill()
        return _result(process.returncode, output, complaints, seconds)


def _result(status: int, output: bytes, complaints: bytes, seconds: float) -> str:
    """What a child meant by its output, which `child.py` describes, and by how it ended."""
    last_words = complaints.decode(errors="replace").strip().rpartition("\n")[2][:200]
    why = last_words or (status < 0 and signal.strsignal(-status)) or f"exit status {status}"
    if not output.startswith(b"ready\n"):
        raise _cannot_start(why)
    verdict, _, text = output.decode(errors="replace").removeprefix("ready\n").partition("\n")
    if status == 0 and verdict == "html":
        return text
    for cause in get_args(Cause):
        if status == 0 and verdict == cause:
            raise UnreadablePdf(text, cause)
    if status == -signal.SIGALRM:
        raise UnreadablePdf(f"the PDF takes more than {seconds:g} s to read", "huge")
    if status == -signal.SIGABRT:  # how pdfium ends when it is refused memory
        raise UnreadablePdf(f"the PDF takes more than {MAX_MEMORY >> 20:,} MB to read", "huge")
    if status == -signal.SIGKILL:
        raise UnreadablePdf("the PDF's reader was killed, probably for want of memory", "huge")
    raise UnreadablePdf(f"the PDF crashed its reader ({why})", "broken")


def _cannot_start(why: str) -> SilklineError:
    return SilklineError(f"cannot start a process to read PDFs: {why}")
