"""Run the silkline command as a whole process, and watch it through /proc."""

import json
import os
import resource
import select
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.errors import BenchmarkError

STATE = "state.db"
FULL_SPEED = ("--delay", "0", "--per-host", "32", "--concurrency", "32")
_PATIENCE = 300
_INTERVAL = 0.05
_TICKS = os.sysconf("SC_CLK_TCK")


class Sample(NamedTuple):
    time: float
    cpu_seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Run:
    """Times are Unix seconds, as in the server's log."""

    started: float
    seconds: float
    samples: list[Sample]
    output: str

    @property
    def peak_mb(self) -> float:
        return self.samples[-1].peak_bytes / 1e6

    def cpu_share(self, start: float, end: float) -> float:
        """The part of one core that it used between two times."""
        inside = [sample for sample in self.samples if start <= sample.time <= end]
        if len(inside) < 2:
            raise BenchmarkError("the command ended too soon to measure its CPU time")
        first, last = inside[0], inside[-1]
        return (last.cpu_seconds - first.cpu_seconds) / (last.time - first.time)


def crawl(folder: Path, *arguments: str, state: str = STATE, open_files: int | None = None) -> Run:
    output = ("-o", "pages.jsonl", "--fields", "url,status,title")
    return silkline(folder, "crawl", *arguments, *output, "--state", state, open_files=open_files)


def status(folder: Path) -> tuple[Run, dict[str, Any]]:
    run = silkline(folder, "status", "--state", STATE, "--json")
    return run, json.loads(run.output)


def silkline(
    folder: Path,
    *arguments: str,
    open_files: int | None = None,
    environment: dict[str, str] | None = None,
    patience: float = _PATIENCE,
) -> Run:
    """`open_files` is a hard limit, which the command cannot raise."""
    folder.mkdir(exist_ok=True)
    command = [sys.executable, "-m", "silkline", *arguments]
    # A proxy in the environment must not carry loopback traffic.
    env = os.environ | {"no_proxy": "*"} | (environment or {})
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        started = time.time()
        with subprocess.Popen(command, cwd=folder, env=env, stdout=output, stderr=log) as process:
            try:
                if open_files:  # in force long before Python has started up
                    resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (open_files, open_files))
                samples = _watch(process.pid, patience)
                seconds = time.time() - started
            finally:
                process.kill()
        output.seek(0)
        log.seek(0)
        if process.returncode:
            ending = f"silkline {arguments[0]} exited {process.returncode}"
            raise BenchmarkError(f"{ending}:\n{log.read()[-4000:]}")
        return Run(started, seconds, samples, output.read())


def _watch(pid: int, patience: float) -> list[Sample]:
    """Sample a process until it ends. Its `ru_maxrss` would include this process's own peak."""
    samples = []
    deadline = time.monotonic() + patience
    with os.fdopen(os.pidfd_open(pid)) as ended:
        while not select.select([ended], [], [], _INTERVAL)[0]:
            if time.monotonic() > deadline:
                raise BenchmarkError(f"silkline was still running after {patience} s")
            with suppress(IndexError):  # an exiting process has no memory to report
                samples.append(_sample(Path("/proc", str(pid))))
    return samples


def _sample(process: Path) -> Sample:
    user, system = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
    peak_kb = (process / "status").read_text().partition("VmHWM:")[2].split()[0]
    return Sample(time.time(), (int(user) + int(system)) / _TICKS, int(peak_kb) * 1024)
