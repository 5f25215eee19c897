"""Divides Markdown into lines, and into the listings and tables that take several."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

_MARGIN = r"(?:[ >]|[-*+] |\d{1,9}[.)] ){0,200}+"  # of the lists and quotations round a line
_FENCE = re.compile(rf"{_MARGIN}(`{{3,}}+(?!.*`)|~{{3,}}+)")
_TABLE = re.compile(r"(?=.*\|).*+\n[ >]*+\|?[ :]*+-[- :|]*+(?:\n[ >]*+[^\n|]*+\|.*)*(?=\n|\Z)")
_TABLE_RULE = re.compile(r"[ >]*+[- :]*+\|[- :|]*+(?:\n|\Z)")


class Form(Enum):
    """What a stretch is."""

    LINE = auto()
    LISTING = auto()
    TABLE = auto()


class Stretch(NamedTuple):
    """From one offset to another. `gap` is the number of line feeds before it."""

    start: int
    end: int
    form: Form
    gap: int


def of(text: str, start: int, end: int) -> Iterator[Stretch]:
    """Blank lines are left out."""
    at, gap = start, 2
    while at < end:
        line_end = _line_end(text, at, end)
        if not text[at:line_end].strip("> \t"):
            at, gap = line_end + 1, gap + 1
            continue
        form = Form.LINE
        if fence := _FENCE.match(text, at, line_end):
            form, line_end = Form.LISTING, _listing_end(text, fence, line_end, end)
        elif _TABLE_RULE.match(text, line_end + 1, end) and (table := _TABLE.match(text, at, end)):
            form, line_end = Form.TABLE, table.end()
        yield Stretch(at, line_end, form, gap)
        at, gap = line_end + 1, 1


def _line_end(text: str, at: int, end: int) -> int:
    return found if (found := text.find("\n", at, end)) >= 0 else end


def _listing_end(text: str, opening: re.Match[str], at: int, end: int) -> int:
    fence, margin = opening[1], "> \t" if ">" in opening[0] else " \t"
    while at < end:
        at = _line_end(text, start := at + 1, end)
        line = text[start:at].strip(margin)
        if line.startswith(fence) and not line.strip(fence[0]):
            break
    return at
