"""Groups lines into headings, paragraphs, list items and code."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from silkline.pdf.document import Bookmark, Line, cut
from silkline.pdf.headings import LEADER, headings

BULLET = re.compile("[•◦▪▫■□●○‣∙] ?(?=.)")
_NUMBERED = re.compile(r"(?:\(?(?:\d{1,3}|[a-z])[.)]|\[\d+\]|[-*\u2013]) ")
_ENDS = tuple(".:!?。")


class Block(NamedTuple):
    """Lines that make one element."""

    tag: str
    lines: list[Line]


def blocks(lines: list[Line], outline: list[Bookmark]) -> Iterator[Block]:
    leading, done = _leading(lines), 0
    for start, (level, count) in sorted(headings(lines, outline).items()):
        yield from _body(lines[done:start], leading)
        done = start + count
        yield Block(f"h{min(level, 6)}", lines[start:done])
    yield from _body(lines[done:], leading)


def _leading(lines: list[Line]) -> float:
    """The usual step between a paragraph's lines, as a multiple of their size."""
    steps = Counter(
        round((before.y - line.y) / line.size, 1)
        for before, line in pairwise(lines)
        if not before.text.endswith(_ENDS) and len(before.text) > 30 and not line.pitch
    )
    return next((step for step, _ in steps.most_common() if 0.9 <= step <= 2.5), 1.2)


def _body(lines: list[Line], leading: float) -> list[Block]:
    found: list[Block] = []
    for stretch in cut(lines, partial(_are_apart, leading)):
        right = max(line.right for line in stretch)
        for line in stretch:
            if found and _goes_on(found[-1], line, right, line is stretch[0]):
                found[-1].lines.append(line)
            else:
                tag = "li" if BULLET.match(line.spans[0].text) else "pre" if line.pitch else "p"
                found.append(Block(tag, [line]))
    return found


def _are_apart(leading: float, before: Line, line: Line) -> bool:
    """Whether a gap, a new column, a new page or another size of type comes between them."""
    is_next = 0 < before.y - line.y < (leading + 0.2) * max(line.size, before.size)
    return not (is_next and before.page == line.page and _is_alike(before, line))


def _is_alike(one: Line, other: Line) -> bool:
    return abs(one.size - other.size) < 0.15 * one.size


def _goes_on(block: Block, line: Line, right: float, is_after_gap: bool) -> bool:
    before = block.lines[-1]
    if block.tag == "pre":
        return bool(line.pitch)
    if BULLET.match(line.text) or line.has_cells or LEADER.search(before.text):
        return False
    if is_after_gap:  # only a sentence that is plainly cut goes on
        is_next = line.page != before.page or before.y - line.y < 1.7 * line.size
        is_cut = not before.text.endswith(_ENDS) and line.text[0].islower() and not line.pitch
        return is_next and is_cut and _is_alike(before, line) and len(before.text) > 20
    if _NUMBERED.match(line.text) and (
        before.text.endswith(_ENDS) or _NUMBERED.match(block.lines[0].text)
    ):
        return False
    is_indented = line.left > before.left + 0.8 * line.size
    if is_indented and before.text.endswith(_ENDS) and (len(block.lines) > 1 or line.pitch):
        return False
    # A line that had room for the next word was ended on purpose.
    word = line.text.partition(" ")[0] if line.text[0] < "\u2e80" else line.text[:2]
    needed = (line.right - line.left) * len(word) / len(line.text) + 2 * line.size
    return before.right + needed > right or before.text.endswith("-")
