"""A fleet on Sentinel or on a Cluster, and the faults that are done to primaries and replicas."""

import math
import signal
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from chaos.fleet import Fleet
from chaos.hosts import LinkedHost
from chaos.outputs import LIST_KEY, Outputs
from chaos.schedule import OF_PRIMARIES, Fault
from support.mongo_server import MongoServer
from support.redis_groups import Cluster, Watched

HOSTS = 100
_NAME = "chaos"


class ReplicatedFleet(Fleet):
    """The list is on the servers that are struck, which could bring back what a reader had taken.

    A fault of a primary runs its course before the next begins, while those of workers go on.
    """

    _options = *Fleet._options, "--scope", "any", "--name", _NAME
    _pops_the_list = False

    def _set_up(self, folder: Path, mongo: MongoServer, stack: ExitStack) -> None:
        self._hosts = []
        for _ in range(HOSTS):
            stack.enter_context(closing(LinkedHost(self._hosts)))
        group = Cluster(folder) if self._store == "cluster" else Watched(folder, sentinels=3)
        self._group = stack.enter_context(closing(group))
        self._state = group.url
        self._outputs = Outputs(folder, mongo, group.url, lambda: group.primary_of(LIST_KEY).client)
        self._wrecker = stack.enter_context(ThreadPoolExecutor(1))
        self._wrecking: Future[None] | None = None

    def _follow(self, faults: list[Fault], index: int) -> None:
        is_free = not self._wrecking or self._wrecking.done()
        if is_free and self._wrecking:
            self._wrecking.result()
        if is_free or (index < len(faults) and faults[index].kind not in OF_PRIMARIES):
            super()._follow(faults, index)
        else:
            self._timers.enter(0.1, 0, self._follow, (faults, index))

    def _apply(self, fault: Fault) -> None:
        if fault.kind in OF_PRIMARIES:
            self._wrecking = self._wrecker.submit(self._wreck, fault)
        else:
            super()._apply(fault)

    def _wreck(self, fault: Fault) -> None:
        """The first shard and the list are struck more often than the others, as they hold more."""
        group, upset = self._group, self._note(fault, "redis")
        others = group.tags() if isinstance(group, Cluster) else []
        keys = [_NAME, LIST_KEY, _NAME, *others[1:4]]
        key, upset.end = keys[fault.target % len(keys)], math.inf
        primary = group.primary_of(key)
        if fault.kind == "move":
            # Redis itself would lose keys if the new primary died before its replica had them.
            group.await_replica(group.move(key, fault.lasts))
        elif fault.kind == "frozen replica":
            upset.target, replica = "a replica", group.await_replica(primary)
            replica.process.send_signal(signal.SIGSTOP)
            time.sleep(fault.lasts)
            replica.process.send_signal(signal.SIGCONT)
        else:
            upset.kind, replica = "rollback", group.cut_off_replica(primary)
            time.sleep(fault.lasts)
            group.fail_over(primary)
            upset.end = time.monotonic()
            group.mend(replica)
            group.revive(primary, replica)
        upset.end = min(upset.end, time.monotonic())
