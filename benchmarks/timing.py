"""Run one contender once, as a whole process, from start-up to exit."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.contenders import CONTENDERS, OUTPUT
from benchmarks.errors import BenchmarkError

PATIENCE = 600
_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Timing:
    pages: int
    seconds: float
    cpu_seconds: float
    peak_bytes: int

    @property
    def rate(self) -> float:
        return self.pages / self.seconds


def time_crawl(name: str, url: str) -> tuple[Timing, list[str]]:
    """Return what the crawl cost, and the URL in each line of its output."""
    with (
        tempfile.TemporaryDirectory(prefix="silkline-bench-") as folder,
        tempfile.TemporaryFile("w+", errors="replace") as log,
        CONTENDERS[name](url) as command,
    ):
        # A proxy in the environment must not carry loopback traffic.
        env = os.environ | {"no_proxy": "*"}
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
        watchdog = threading.Timer(PATIENCE, process.kill)
        watchdog.start()
        try:
            # Unlike Popen.wait, this reports the CPU time and memory of this child alone.
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            process.returncode = os.waitstatus_to_exitcode(status)
        finally:
            watchdog.cancel()
            process.kill()
        output = Path(folder, OUTPUT)
        if process.returncode or not output.exists():
            log.seek(0)
            ending = f"exited {process.returncode}" if process.returncode else "wrote no output"
            raise BenchmarkError(f"{name} {ending}:\n{log.read()[-4000:]}")
        with output.open("rb") as lines:
            urls = [json.loads(line)["url"] for line in lines]
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Timing(len(urls), seconds, cpu_seconds, usage.ru_maxrss * _MAXRSS_UNIT), urls
