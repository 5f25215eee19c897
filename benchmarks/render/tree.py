"""Run a command, and count the CPU time and memory of every process that it starts.

A process's CPU time passes to whoever waits for it, and Chromium leaves children that nobody
waits for. So this process adopts the orphans, and waits for them itself.
"""

import ctypes
import os
import resource
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmarks.errors import BenchmarkError

_PATIENCE = 1800
_INTERVAL = 0.5
_TICKS = os.sysconf("SC_CLK_TCK")
_PR_SET_CHILD_SUBREAPER = 36


class Sample(NamedTuple):
    progress: int
    pss_bytes: int


@dataclass(frozen=True)
class Cost:
    """Of a whole tree of processes, from start-up to exit."""

    seconds: float
    cpu_seconds: float
    samples: list[Sample]

    @property
    def peak_mb(self) -> float:
        return max(sample.pss_bytes for sample in self.samples) / 1e6


class _Process(NamedTuple):
    pid: int
    parent: int
    started: int
    cpu_seconds: float  # its own, without its children's


def run(name: str, command: list[str], folder: Path, progress: Callable[[], int] = int) -> Cost:
    """`progress` is noted with each sample of memory. Start no other process meanwhile."""
    if ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0):
        raise BenchmarkError("this system does not let a process adopt orphans")
    tree = _Tree()
    # A proxy in the environment must not carry loopback traffic.
    env = os.environ | {"no_proxy": "*"}
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
        try:
            samples = []
            with os.fdopen(os.pidfd_open(process.pid)) as ended:
                while True:
                    samples.append(Sample(progress(), tree.pss_bytes()))
                    if select.select([ended], [], [], _INTERVAL)[0]:
                        break
                    if time.perf_counter() - started > _PATIENCE:
                        raise BenchmarkError(f"{name} was still running after {_PATIENCE} s")
            seconds = time.perf_counter() - started
        finally:
            process.kill()
            process.wait()
            tree.end()
        if process.returncode:
            log.seek(0)
            raise BenchmarkError(f"{name} exited {process.returncode}:\n{log.read()[-4000:]}")
    return Cost(seconds, tree.cpu_seconds(), samples)


class _Tree:
    """This process's descendants, but for those it had already, such as a server."""

    def __init__(self) -> None:
        self._earlier = {process.pid for process in _children_by_parent().get(os.getpid(), [])}
        self._cpu_before = _cpu_of_ended_children()
        self._cpu_seen: dict[tuple[int, int], float] = {}

    def pss_bytes(self) -> int:
        """Unlike RSS, this counts memory that processes share only once."""
        kilobytes = 0
        for process in self._members():
            with suppress(OSError, IndexError):  # an exiting process has no memory to report
                rollup = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
                kilobytes += int(rollup.partition("\nPss:")[2].split()[0])
        return kilobytes * 1024

    def end(self) -> None:
        """Kill and wait for what is left, a generation at a time as each is orphaned."""
        while orphans := [each.pid for each in self._members() if each.parent == os.getpid()]:
            for pid in orphans:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)

    def cpu_seconds(self) -> float:
        # The kernel drops the time of a process whose parent ignores SIGCHLD, or whose PID
        # namespace ends, as a sandbox's does. The samples have all but its last moment.
        return max(_cpu_of_ended_children() - self._cpu_before, sum(self._cpu_seen.values()))

    def _members(self) -> list[_Process]:
        children = _children_by_parent()
        members = [each for each in children.get(os.getpid(), []) if each.pid not in self._earlier]
        for member in members:  # grows as it is walked
            members.extend(children.get(member.pid, []))
            self._cpu_seen[member.pid, member.started] = member.cpu_seconds
        return members


def _children_by_parent() -> dict[int, list[_Process]]:
    children: dict[int, list[_Process]] = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has ended since
            fields = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            parent, user, system, started = (int(fields[place]) for place in (1, 11, 12, 19))
            process = _Process(int(folder.name), parent, started, (user + system) / _TICKS)
            children.setdefault(parent, []).append(process)
    return children


def _cpu_of_ended_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
