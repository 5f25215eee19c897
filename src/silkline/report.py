"""What a crawl says about itself: its totals, its failures and its verdict."""

from typing import Literal

import msgspec


class Totals(msgspec.Struct, kw_only=True):
    """Every accepted request is pending, active, done, failed or skipped."""

    pending: int = 0
    active: int = 0
    done: int = 0
    failed: int = 0
    skipped: int = 0
    items: int = 0
    pages: int = 0  # requests that reached a callback or gave an item

    @property
    def ended(self) -> int:
        return self.done + self.failed + self.skipped


class Verdict(msgspec.Struct, kw_only=True):
    """How a run finished. It outlives the rest of the run's state."""

    run: str
    by: str  # the command that gave it
    problems: list[str]
    totals: Totals
    counters: dict[str, int]


class ListedRequest(msgspec.Struct, kw_only=True):
    """A failed or skipped request, as `silkline failures` lists it."""

    url: str
    kind: str
    status: int | None = None
    attempts: int = 0
    message: str
    referrer: str | None = None
    traceback: str | None = None


Note = ListedRequest  # its first name, which programs may import


class Report(Totals, kw_only=True):
    """The result of a crawl. Totals and counters cover the whole run, on every worker."""

    name: str
    state: Literal["running", "paused", "finished"]
    healthy: bool
    problems: list[str]
    """Why the run is not healthy, each with the option that would accept it."""
    reason: str | None
    """Why the crawl stopped before it had finished."""
    exit_code: int
    counters: dict[str, int]
    outputs: list[str]
    """Where the items are now; a file ends in `.partial` until it replaces an earlier one."""
    written: int
    """How many of the items every output has."""
    seconds: float
    location: str
    """The state, as `--state` takes it, with any password hidden."""
    fetched: int
    """Requests that ended during this call, as opposed to before it."""
    judge: str | None = None
    """An id for the call or command, of a whole fleet's, that gave the verdict."""
