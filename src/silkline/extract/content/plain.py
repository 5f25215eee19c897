"""The blocks that are kept as plain text, and where its sections begin."""

from itertools import pairwise
from typing import NamedTuple

from silkline.extract.content import anchors
from silkline.extract.content.layout import Block, Box, Layout
from silkline.extract.text import HEADING_TAGS, tidy

_TITLES = HEADING_TAGS | {"dt", "summary", "caption", "figcaption", "legend"}
_OPENING = 40  # characters
_CELLS = ("td", "th")


class Section(NamedTuple):
    """`anchor` is the URL fragment that leads here, unescaped; `start` is an offset in the text."""

    anchor: str | None
    heading: str
    start: int


def text(layout: Layout) -> str:
    """A line for each block, or for each row of a table."""
    blocks = layout.kept()
    if not any(box.kind == "tr" for box in layout.boxes):
        return "\n".join([block.text for block in blocks])
    parts: list[str] = []
    row: Box | None = None
    for block in blocks:
        before, row = row, _row(block)
        parts += (" " if row is not None and row is before else "\n", block.text)
    return "".join(parts[1:])


def later_cells(layout: Layout) -> list[str]:
    """How the paragraphs begin that are cells in the middle of a line of the text."""
    later = [
        block.text[:_OPENING]
        for before, block in pairwise(layout.kept())
        if block.box.kind not in _CELLS and (row := _row(block)) and row is _row(before)
    ]
    return list(dict.fromkeys(later))


def _row(block: Block) -> Box | None:
    """Its row, if it is all of a cell."""
    box: Box | None = block.box
    while box is not None and box.end - box.first == 1 and box.kind != "pre":
        if box.kind in _CELLS:
            return box.parent
        box = box.parent
    return None


def sections(layout: Layout) -> list[Section]:
    """One for each heading, and for each term or caption that has an anchor."""
    starts, length = {}, 0
    for block in layout.kept():
        starts[block] = length
        length += len(block.text) + 1
    found, end = [], 0
    for box in layout.boxes:
        if box.kind in _TITLES and box.first >= end and (blocks := layout.kept(box)):
            anchor = anchors.of(box.node)
            if anchor or box.kind in HEADING_TAGS:
                heading = tidy(" ".join(block.text for block in blocks))
                found.append(Section(anchor, heading, starts[blocks[0]]))
                end = box.end
    return found
