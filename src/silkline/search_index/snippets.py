"""The section of a page that best answers a query, and a few lines from it."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from typing import NamedTuple

from silkline.search_index.marks import Mark

WIDTH = 200  # characters
_LEAD = 60  # before the first mark, at most
_SPACE = re.compile(r"\s+")


class Section(NamedTuple):
    """A heading, and its offset in the page's text."""

    start: int
    anchor: str | None
    heading: str


class Snippet(NamedTuple):
    """A line of text, and the spans in it that match."""

    text: str
    highlights: tuple[tuple[int, int], ...]


TOP = Section(0, None, "")


def best_section(sections: list[Section], marks: list[Mark]) -> tuple[Section, list[Mark]]:
    """The section to link to and the marks to show. `sections` are in the order of the text."""
    if not marks:
        return TOP, []
    sections = [TOP, *sections]
    starts = [section.start for section in sections]
    inside: dict[int, list[Mark]] = defaultdict(list)
    for mark in marks:
        inside[bisect_right(starts, mark.start) - 1].append(mark)
    best = max(inside, key=lambda number: _merit(sections[number], inside[number]))
    # One with no anchor, such as a note, is reached through the last one above it that has.
    linked = next((each for each in reversed(sections[: best + 1]) if each.anchor), sections[best])
    return linked, inside[best]


def _merit(section: Section, marks: list[Mark]) -> tuple[int, float]:
    """Having all the terms comes first. Then a heading about them beats any mention."""
    titled = [mark for mark in marks if mark.start < section.start + len(section.heading)]
    merit = math.log(1 + sum(1 + mark.exact for mark in marks))
    if titled:
        share = sum(mark.end - mark.start for mark in titled) / len(section.heading)
        merit += 2 * _terms(titled) + 2 * share + (titled[0].start == section.start)
    return _terms(marks), merit


def _terms(marks: list[Mark]) -> int:
    return len({mark.term for mark in marks})


def cut(text: str, marks: list[Mark]) -> Snippet:
    """One line of plain text round the most terms, or the start of the page if there are none."""
    shown = _densest(marks)
    first, last = (shown[0].start, max(mark.end for mark in shown)) if shown else (0, 0)
    start = _begin(text, first, min(_LEAD, max(0, WIDTH - (last - first))))
    end = _finish(text, last, max(last, start + WIDTH))
    line = "…" if start and text[start - 1] != "\n" else ""
    highlights: list[tuple[int, int]] = []
    at = start
    for mark in marks:
        if start <= mark.start and at < mark.end <= end:
            line += _SPACE.sub(" ", text[at : mark.start])
            begins = highlights.pop()[0] if highlights and mark.start <= at else len(line)
            line += _SPACE.sub(" ", text[max(at, mark.start) : mark.end])
            highlights.append((begins, len(line)))
            at = mark.end
    line += _SPACE.sub(" ", text[at:end]).rstrip()
    return Snippet(line + "…" * (end < len(text)), tuple(highlights))


def _densest(marks: list[Mark]) -> list[Mark]:
    starts = [mark.start for mark in marks]
    windows = (
        marks[number : bisect_left(starts, start + WIDTH - _LEAD)]
        for number, start in enumerate(starts)
    )
    return max(windows, key=lambda window: (_terms(window), window[0].exact), default=[])


def _begin(text: str, first: int, lead: int) -> int:
    """At the start of the line if that is near, or else of a word."""
    start = max(0, first - lead)
    if line := text.rfind("\n", start, first) + 1:
        start = line
    elif start and (space := _SPACE.search(text, start, first)):
        start = space.end()
    space = _SPACE.match(text, start)
    return space.end() if space else start


def _finish(text: str, last: int, end: int) -> int:
    if end >= len(text):
        return len(text)
    space = text.rfind(" ", max(last, end - 30), end + 1)
    return end if space < 0 else space
