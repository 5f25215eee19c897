"""Real workers on one store, and the faults that are done to them and to their servers."""

import math
import sched
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from chaos.evidence import Evidence, Exit, Upset
from chaos.hosts import DELAY, PER_HOST, FlakyHost
from chaos.outputs import Outputs
from chaos.schedule import Fault
from support.command import Running, Silkline
from support.fleets import status_of
from support.mongo_server import MongoServer
from support.readers import into
from support.redis_server import RedisServer
from support.waiting import PATIENCE, wait_until

_TOTALS = "pending", "active", "done", "failed", "skipped"
# Enough retries that no page runs out of them, so every page must reach the outputs.
_OPTIONS = "--delay", DELAY, "--per-host", PER_HOST, "--retries", 20, "--backoff", 0.1


@dataclass
class Worker:
    name: str
    place: str
    running: Running
    expected: tuple[int, ...] = (0,)


class Fleet:
    """Two workers that see each other's lock files, and one that looks remote to them."""

    _options: tuple[object, ...] = _OPTIONS
    _pops_the_list = True

    def __init__(self, store: str, folder: Path, mongo: MongoServer, stack: ExitStack) -> None:
        self.abandoned = False
        self._store = store
        self._commands = {}
        for place in ("local", "remote"):
            (folder / place).mkdir(parents=True)
            self._commands[place] = stack.enter_context(closing(Silkline(folder)))
            self._commands[place].environment["TMPDIR"] = str(folder / place)
        self._set_up(folder, mongo, stack)
        self._timers = sched.scheduler()
        self._upsets: list[Upset] = []
        self._down: dict[str, list[Upset]] = {}
        self._workers: list[Worker] = []
        self._leaving: list[Worker] = []
        self._exits: list[Exit] = []

    def _set_up(self, folder: Path, mongo: MongoServer, stack: ExitStack) -> None:
        self._hosts = [  # held back by --delay, by --per-host and by robots.txt
            stack.enter_context(closing(FlakyHost("127.0.0.2"))),
            stack.enter_context(closing(FlakyHost("127.0.0.3", latency=0.6))),
            stack.enter_context(closing(FlakyHost("127.0.0.4", crawl_delay=0.4))),
        ]
        (folder / "list").mkdir()
        of_the_list = stack.enter_context(closing(RedisServer(folder / "list")))  # never struck
        self._outputs = Outputs(folder, mongo, of_the_list.url, lambda: of_the_list.client)
        self._state = str(folder / "state.db")
        if self._store == "redis":
            (folder / "redis").mkdir()
            self._redis = stack.enter_context(closing(RedisServer(folder / "redis")))
            self._state = self._redis.url

    def endure(self, faults: list[Fault]) -> Evidence:
        """Crawl through `faults`, then let the crawl finish."""
        for place in ("local", "local", "remote"):
            self._start(place)
        wait_until(lambda: all(len(host.served) > 1 for host in self._hosts), "the first pages")
        self._follow(faults, 0)
        self._timers.run()
        self._await_exits()
        totals = status_of(self._state).totals
        return Evidence(
            self._store,
            [host.log() for host in self._hosts],
            self._upsets,
            self._exits,
            self._outputs.read(),
            {name: getattr(totals, name) for name in _TOTALS},
        )

    def _follow(self, faults: list[Fault], index: int) -> None:
        """Each fault sets the timer for the next, so a slow machine does not bunch them."""

        def strike() -> None:
            self._apply(faults[index])
            self._follow(faults, index + 1)

        if index < len(faults) and not self.abandoned:
            self._timers.enter(faults[index].after, 0, strike)
        else:
            self._stop_growing()

    def _stop_growing(self) -> None:
        for host in self._hosts:
            host.growing = False

    def _apply(self, fault: Fault) -> None:
        host = self._hosts[fault.target % len(self._hosts)]
        match fault.kind:
            case "kill":
                self._replace(fault, self._pick(fault, "local"), signal.SIGKILL)
            case "kill remote":
                self._replace(fault, self._pick(fault, "remote"), signal.SIGKILL)
            case "terminate":
                self._replace(fault, self._pick(fault), signal.SIGTERM)
            case "short freeze" | "long freeze":
                worker = self._pick(fault)
                process = worker.running.process
                stop = partial(process.send_signal, signal.SIGSTOP)
                self._suspend(
                    fault, worker.name, stop, partial(process.send_signal, signal.SIGCONT)
                )
            case "redis restart":
                self._suspend(fault, "redis", self._redis.kill, self._redis.start)
            case "rollback":
                self._roll_back(fault)
            case "host down":
                self._suspend(fault, host.address, host.down, host.up)
            case "wall":
                self._suspend(fault, f"wall of {host.address}", host.put_up_wall, host.lift_wall)
            case _:
                self._note(fault, host.address)
                host.spoil(fault)
        self._collect()
        if self._pops_the_list:
            self._outputs.pop()

    def _start(self, place: str) -> None:
        name = f"{place}-{len(self._workers) + len(self._leaving) + len(self._exits)}"
        running = self._commands[place].start(
            *("crawl", *(host.seed for host in self._hosts), *into(*self._outputs.names)),
            *(*self._options, "--changes", self._outputs.feed),
            *("--state", self._state, "--fields", "url,title", "--user-agent", name),
        )
        self._workers.append(Worker(name, place, running))

    def _pick(self, fault: Fault, place: str | None = None) -> Worker:
        """One that is awake if there is any, so that long freezes mostly run their course."""
        there = [worker for worker in self._workers if place in (None, worker.place)]
        choice = [worker for worker in there if worker.name not in self._down] or there
        return choice[fault.target % len(choice)]

    def _note(self, fault: Fault, target: str) -> Upset:
        now = time.monotonic()
        self._upsets.append(Upset(fault.kind, target, now, now))
        return self._upsets[-1]

    def _replace(self, fault: Fault, worker: Worker, number: int) -> None:
        if worker.running.process.poll() is None:
            worker.expected = (-number, 128 + number)  # the first, if it had no handler yet
        self._note(fault, worker.name)
        worker.running.process.send_signal(number)
        self._workers.remove(worker)
        self._leaving.append(worker)
        self._start(worker.place)

    def _suspend(
        self, fault: Fault, target: str, stop: Callable[[], None], resume: Callable[[], None]
    ) -> None:
        """Faults that overlap on one target make one spell, which ends with the last of them."""
        spell = self._down.setdefault(target, [])
        spell.append(upset := self._note(fault, target))
        upset.end = math.inf
        if len(spell) == 1:
            stop()

        def end() -> None:
            upset.end = time.monotonic()
            if all(each.end < math.inf for each in spell):
                for each in self._down.pop(target):
                    each.end = upset.end
                resume()

        self._timers.enter(fault.lasts, 0, end)

    def _roll_back(self, fault: Fault) -> None:
        """Let Redis go on for a while, then have it forget that while."""
        since, moment = time.monotonic(), self._redis.moment()

        def cut() -> None:
            self._suspend(replace(fault, lasts=0), "redis", self._redis.kill, self._redis.start)
            self._upsets[-1].start = since
            self._redis.forget(moment)

        self._timers.enter(fault.lasts, 0, cut)

    def _collect(self) -> None:
        for worker in [each for each in self._leaving if each.running.process.poll() is not None]:
            self._leaving.remove(worker)
            self._record(worker)

    def _await_exits(self) -> None:
        deadline = time.monotonic() + PATIENCE
        for worker in self._leaving + self._workers:
            with suppress(subprocess.TimeoutExpired):
                worker.running.process.wait(max(0.0, deadline - time.monotonic()))
            self._record(worker)

    def _record(self, worker: Worker) -> None:
        status, said = worker.running.process.poll(), worker.running.stderr
        self._exits.append(Exit(worker.name, status, list(worker.expected), said))
        worker.running.close()
