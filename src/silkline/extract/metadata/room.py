"""The room that one kind of structured data has in an item, shared out so that no block takes all.

An `Allowance` fails the page once it is spent. Here only the block that overran is left out.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from selectolax.lexbor import LexborHTMLParser

from silkline.errors import PageLimitError
from silkline.extract.allowance import most_for

MAX_DEPTH = 50  # MongoDB stores 100 levels
MAX_BYTES = 4_000_000  # for each of three kinds, in MongoDB's documents of 16 MB
VALUE = 20  # bytes; the most that BSON takes for a number, or adds to a string or a list


def size_of(text: str) -> int:
    return VALUE + (len(text) if text.isascii() else len(text.encode()))


class Room:
    """Counts the bytes that are kept, and the work of reading them, in characters."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        self._bytes = MAX_BYTES
        self._work = most_for(tree)
        self._reserved = 0

    @contextmanager
    def block(self) -> Iterator[None]:
        """A block may do half of the work that is left. If it fails, its bytes are given back."""
        before, self._reserved = self._bytes, self._work // 2
        try:
            self.work(1)
            yield
        except PageLimitError:
            self._bytes = before
            raise

    def work(self, characters: int) -> None:
        self._work -= characters
        if self._work < self._reserved:
            raise PageLimitError("the block repeats too much of the page")

    def keep(self, size: int) -> None:
        self._bytes -= size
        if self._bytes < 0:
            raise PageLimitError("the block is too large")
