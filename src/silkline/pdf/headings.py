"""Finds the lines that are headings: those that the outline names, and those in large type."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from silkline.pdf.document import Bookmark, Line, body_size, cut

_MAX_LINES = 3
_MAX_LENGTH = 200
_LARGE = 1.15  # times the size of ordinary text
_NOT_A_WORD = re.compile(r"[\W_]+")
_NUMBERING = re.compile(r"(?:chapter|appendix|part|section)?(?:[a-z]?\d*|[ivx]+)")
LEADER = re.compile(r"(?:\. ?){5}")  # the dots of a table of contents


def headings(lines: list[Line], outline: list[Bookmark]) -> dict[int, tuple[int, int]]:
    """For the index of each heading's first line: its level, and how many lines it has."""
    body = body_size(lines)
    found = _bookmarked(lines, outline, body)
    taken = {start + more for start, (_, count) in found.items() for more in range(count)}
    large = [each for each in _large(lines, body) if taken.isdisjoint(range(each[0], sum(each)))]
    known = Counter(
        (lines[start + count - 1].size, level) for start, (level, count) in found.items()
    )
    levels = {size: level for (size, level), _ in reversed(known.most_common())}
    above = 0
    for size in sorted({lines[start].size for start, _ in large} | set(levels), reverse=True):
        # Type larger than any in the outline is a cover's, and pushes nothing down.
        above = levels.setdefault(size, 1 if known and size > max(known)[0] else above + 1)
    return found | {start: (levels[lines[start].size], count) for start, count in large}


def _key(text: str) -> str:
    return _NOT_A_WORD.sub("", text).casefold()


def _bookmarked(
    lines: list[Line], outline: list[Bookmark], body: float
) -> dict[int, tuple[int, int]]:
    pages = {mark.page for mark in outline}
    free: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for index, line in enumerate(lines):
        if line.page in pages and line.size > 0.85 * body:
            free[line.page][index] = _key(line.text)
    found = {}
    for mark in outline:
        places = [
            (start, count)
            for start, count in _places(_key(mark.title), free[mark.page])
            # A small number on the line above is the page's, not the chapter's.
            if lines[start].size >= min(lines[start + count - 1].size, _LARGE * body)
        ]
        if places:
            start, count = max(places, key=lambda at: (lines[sum(at) - 1].size, -at[0]))
            found[start] = mark.level, count
            for index in range(start, start + count):
                del free[mark.page][index]
    return found


def _places(title: str, keys: dict[int, str]) -> Iterator[tuple[int, int]]:
    """Where lines spell the title, perhaps after a number that the outline leaves out."""
    for start in keys if title else ():
        text = ""
        for count in range(1, _MAX_LINES + 1):
            if not (key := keys.get(start + count - 1)):
                break
            text += key
            if text.endswith(title) and _NUMBERING.fullmatch(text[: -len(title)]):
                yield start, count


def _large(lines: list[Line], body: float) -> Iterator[tuple[int, int]]:
    """The start and length of each short stretch of large lines."""
    start = 0
    for stretch in cut(lines, _are_apart):
        if stretch[0].size >= _LARGE * body and len(stretch) <= _MAX_LINES:
            text = " ".join(line.text for line in stretch)
            is_worded = any(letter.isalpha() for letter in text) and not LEADER.search(text)
            if is_worded and len(text) <= _MAX_LENGTH:
                yield start, len(stretch)
        start += len(stretch)


def _are_apart(before: Line, line: Line) -> bool:
    return before.size != line.size or not 0 < before.y - line.y < 1.6 * line.size
