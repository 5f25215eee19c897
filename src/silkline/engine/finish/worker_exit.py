"""Why a worker leaves its run."""

from typing import NamedTuple

from silkline.report import Ending


class WorkerExit(NamedTuple):
    """A run that is `FINISHED` has its verdict in the store, and may yet prove unhealthy."""

    ending: Ending
    reason: str | None = None
    signal: int = 0


def interrupted_by(signal: int) -> WorkerExit:
    return WorkerExit(Ending.INTERRUPTED, "interrupted", signal)
