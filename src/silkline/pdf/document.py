"""A PDF's text as plain values. Lengths are in points, and `y` grows up the page."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple


class Span(NamedTuple):
    """Text that is all marked up alike. `shift` is "sup", "sub" or empty."""

    text: str
    shift: str = ""
    url: str = ""


class Line(NamedTuple):
    """Text on one baseline. `size` is that of most of it."""

    spans: list[Span]
    text: str
    page: int
    left: float
    right: float
    y: float
    size: float
    pitch: float  # the width of a character if all are monospaced, or else 0
    has_cells: bool  # it has gaps too wide for spaces, as a table's row has


class Page(NamedTuple):
    """A page's lines in the order of reading."""

    lines: list[Line]
    bottom: float
    top: float
    bare_urls: list[str]  # of links that cover no text


class Bookmark(NamedTuple):
    """An entry of the outline. Levels and pages count from 1."""

    title: str
    level: int
    page: int


class Document(NamedTuple):
    """All that is read from a PDF. `about` has its Title, Author, Lang and the like."""

    pages: list[Page]
    outline: list[Bookmark]
    about: dict[str, str]


def cut(lines: list[Line], are_apart: Callable[[Line, Line], bool]) -> Iterator[list[Line]]:
    """The lines in stretches, with a new one wherever two neighbours are apart."""
    starts = [index for index, pair in enumerate(pairwise(lines), 1) if are_apart(*pair)]
    for start, end in pairwise([0, *starts, len(lines)] if lines else []):
        yield lines[start:end]


def body_size(lines: Iterable[Line]) -> float:
    """The size of ordinary text. Code is often smaller, so it counts for little."""
    sizes = Counter[float]()
    for line in lines:
        sizes[line.size] += 1 if line.pitch else len(line.text)
    return max(sizes, key=sizes.__getitem__, default=0)
