"""What a crawl says about itself: its totals, its failures and its verdict."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import Any, Literal, Self

import msgspec


class Ending(Enum):
    """How a command's part in a run ended."""

    FINISHED = auto()
    UNHEALTHY = auto()  # finished, or stopped at a limit, with problems
    AT_LIMIT = auto()  # stopped where the user asked it to
    STOPPED = auto()  # stopped with work left
    INTERRUPTED = auto()  # by a signal

    def exit_code(self, signal: int = 0) -> int:
        return _SIGNALLED + signal if self is Ending.INTERRUPTED else _EXIT_CODES[self]


_EXIT_CODES = {Ending.FINISHED: 0, Ending.AT_LIMIT: 0, Ending.UNHEALTHY: 1, Ending.STOPPED: 3}
_SIGNALLED = 128
USAGE_EXIT_CODE = 2


class Totals(msgspec.Struct, kw_only=True):
    """Every accepted request is pending, active, done, failed or skipped."""

    pending: int = 0
    """Requests that are waiting."""
    active: int = 0
    """Requests that a worker has in hand."""
    done: int = 0
    """Requests that succeeded."""
    failed: int = 0
    """Requests that failed."""
    skipped: int = 0
    """Requests that were left out on purpose."""
    items: int = 0
    """Items that were kept."""
    pages: int = 0
    """Requests that reached a callback or gave an item."""

    @property
    def ended(self) -> int:
        """`done`, `failed` and `skipped` together."""
        return self.done + self.failed + self.skipped


class Verdict(msgspec.Struct, kw_only=True):
    """How a run finished. It outlives the rest of the run's state."""

    run: str
    by: str  # the command that gave it
    problems: list[str]
    totals: Totals
    counters: dict[str, int]

    @classmethod
    def decode(cls, stored: bytes | None) -> Self | None:
        return msgspec.json.decode(stored, type=cls) if stored else None


class ListedRequest(msgspec.Struct, kw_only=True):
    """A failed or skipped request, as `silkline failures` lists it."""

    url: str
    kind: str
    status: int | None = None
    attempts: int = 0
    message: str
    referrer: str | None = None
    traceback: str | None = None
    redirects: list[dict[str, Any]] = []  # for `merged`


class LinkingPage(str):
    """The URL of a page that links to another, with the `text` of its link."""

    __slots__ = ("text",)
    text: str

    @staticmethod
    def stored(url: str, text: str) -> str:
        return f"{url}\t{text}" if text else url

    @classmethod
    def read(cls, stored: Iterable[str]) -> list[Self]:
        """Each page once, in order."""
        texts: dict[str, str] = {}
        for url, _, text in sorted(each.partition("\t") for each in stored):
            texts[url] = texts.get(url) or text
        pages = [*map(cls, texts)]
        for page in pages:
            page.text = texts[page]
        return pages


Note = ListedRequest  # its first name, which programs may import


class Report(Totals, kw_only=True):
    """The result of a crawl. Totals and counters cover the whole run, on every worker."""

    name: str
    """The crawl's name, as `--name` takes it."""
    state: Literal["running", "paused", "finished"]
    """`finished`, or `paused` if the same call would go on."""
    healthy: bool
    """False if there are `problems`, or if it stopped with status 3."""
    problems: list[str]
    """Why the run is not healthy, each with the option that would accept it."""
    reason: str | None
    """Why the crawl stopped before it had finished."""
    exit_code: int
    """The status that the command would exit with."""
    counters: dict[str, int]
    """Those that are not 0, the spider's own among them."""
    outputs: list[str]
    """Where the items are now."""
    written: int
    """How many of the items every output has."""
    seconds: float
    """How long this call took."""
    location: str
    """The state, as `--state` takes it, with any password hidden."""
    fetched: int
    """Requests that ended during this call, as opposed to before it."""
    judge: str | None = None
    """An id for the call or command, of a whole fleet's, that gave the verdict."""
    changes: dict[str, int] | None = None
    """With `--changes`, how many items were `added`, `changed`, `removed` and `unchanged`."""
    feeds: list[str] = []
    """Where those changes were written. It is empty unless the run finished healthy."""

    @property
    def ending(self) -> Ending:
        """`FINISHED`, `UNHEALTHY`, `AT_LIMIT`, `STOPPED` or `INTERRUPTED`."""
        if self.exit_code == Ending.FINISHED.exit_code():
            return Ending.AT_LIMIT if self.reason else Ending.FINISHED
        by_code = (each for each, code in _EXIT_CODES.items() if code == self.exit_code)
        return next(by_code, Ending.INTERRUPTED)

    @property
    def signal(self) -> int:
        """The signal that interrupted the crawl, or 0."""
        return max(0, self.exit_code - _SIGNALLED)
