"""What a run leaves to be checked. Times are from `time.monotonic()`."""

import math
from dataclasses import dataclass

FEED = "changes.jsonl"
LIST = "the list"  # the one output that keeps an item's first version, and its first place


@dataclass
class Served:
    """One request, as its server saw it."""

    number: int  # the title of the page that answered it, so an item names its reply
    worker: str
    url: str
    start: float
    end: float = math.inf  # just before the reply was written, or when the host went down
    answer: str = "nothing"  # "page", "probe", "robots", or a kind of fault
    retry_after: float = 0.0


@dataclass
class HostLog:
    name: str
    gap: float
    slots: int
    pages: list[str]  # the seed, and every URL that its pages have linked to
    served: list[Served]  # in order of arrival


@dataclass
class Upset:
    """A fault as applied. `target` names a worker or a host, or is "redis" or "wall of HOST".

    A rollback starts at the moment that Redis goes back to.
    """

    kind: str
    target: str
    start: float
    end: float


@dataclass
class Exit:
    worker: str
    status: int | None  # None if it never ended
    expected: list[int]
    said: str


@dataclass
class Evidence:
    store: str
    hosts: list[HostLog]
    upsets: list[Upset]
    exits: list[Exit]
    outputs: dict[str, list[tuple[str, int]]]  # each item's URL, and the number of its reply
    totals: dict[str, int]  # requests in each state, as the store has them
