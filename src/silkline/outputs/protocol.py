"""What an output does. Its methods block, and are called from a thread, one at a time.

An output is given the item log in order, as JSON. After each write, the store keeps the position
in the log together with a mark that only the output understands. After a kill the output is
opened with the last pair that was kept. The same happens when the store has gone back in time, but
then different items will follow that position. An output therefore either takes back all that it
wrote beyond the place (`undo`), or knows those items when they come again (`irrevocable.py`).
"""

from typing import Protocol

from msgspec import Struct

from silkline.errors import OutputError, UsageError
from silkline.rules.item_log import item_of, without_identity


class OutputLostError(OutputError):
    """An output no longer has what it was given. `advice` holds if the store still has it all."""

    def __init__(self, what: str, advice: str) -> None:
        super().__init__(f"{what}; {advice}")
        self.what = what


class OutputEditedError(OutputLostError, UsageError):
    """It was found so on opening, and what is there instead may be the user's own work."""


class Place(Struct):
    """How many items an output has, and its own mark for that point."""

    position: int
    mark: bytes = b""


class Written(Struct):
    """What came of one write."""

    mark: bytes = b""
    rejected: list[tuple[int, str]] = []  # items that the output cannot hold: index, reason


class Sink(Protocol):
    """Methods raise `OutputError`."""

    name: str
    """The same on every worker and in every run. It holds no password."""
    reads_outlines: bool
    """Whether it gets each item with its outline (see `rules/item_log.py`)."""
    reads_kinds: bool
    """Whether it gets each item with its kinds (see `typed_values.py`)."""
    gathers_for: float
    """Seconds that a few items may wait for more, while the crawl runs."""
    reads_identities: bool
    """Whether it gets whole entries of the item log."""

    def where(self, mark: bytes) -> str:
        """Where the items are, as of a mark, for a person to read."""

    def probe(self) -> bool:
        """Refuse an output that cannot be written; say whether a run would replace something."""

    def published_items(self) -> int:
        """How many items a healthy finish would replace, or 0 if that is not known."""

    def can_take(self, mark: bytes) -> bool:
        """Whether this worker can go on from a mark, which may be another machine's."""

    def open(self, run: str, place: Place) -> Place:
        """Get ready to write, from `place` or from an earlier one. This destroys nothing."""

    def undo(self) -> None:
        """Take back what `open` found beyond its place, now that the store has agreed to that."""

    def write(self, position: int, items: list[bytes]) -> Written:
        """Write the items that follow `position`."""

    def sure_of(self, place: Place) -> int:
        """The earliest position that `open` could return for a place, should the output fail."""

    def seal(self, publish: bool) -> bytes:
        """Make what was written readable, and with `publish` let it replace an earlier run's."""

    def close(self) -> None:
        """Let go of files and connections. The output may be opened again."""

    def release(self, finished: bool) -> None:
        """Called last. With `finished`, nothing kept for a later command will be needed."""


def for_sink(sink: Sink, items: list[bytes]) -> list[bytes]:
    """Entries of the item log, less the parts that this output does not read."""
    if sink.reads_identities:
        return items
    return list(
        map(without_identity if sink.reads_outlines or sink.reads_kinds else item_of, items)
    )


class SinkDefaults:
    """A `Sink` that any worker can carry on, and that replaces nothing. It lacks only `write`."""

    name: str
    reads_outlines = False
    reads_kinds = False
    reads_identities = False
    gathers_for = 0.0

    def where(self, mark: bytes) -> str:
        return self.name

    def probe(self) -> bool:
        return False

    def published_items(self) -> int:
        return 0

    def can_take(self, mark: bytes) -> bool:
        return True

    def open(self, run: str, place: Place) -> Place:
        return place

    def undo(self) -> None:
        pass

    def sure_of(self, place: Place) -> int:
        return place.position

    def seal(self, publish: bool) -> bytes:
        return b""

    def close(self) -> None:
        pass

    def release(self, finished: bool) -> None:
        pass
