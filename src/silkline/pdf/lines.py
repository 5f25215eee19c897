"""Puts a page's runs of characters together into lines."""

import re
import unicodedata
from itertools import groupby, pairwise
from typing import NamedTuple

from silkline.pdf.document import Line, Span, cut

_LETTERS = {
    **dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), 0xFFFE, 0xFFFF], "\ufffd"),
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)},
    **dict.fromkeys([0xF0A7, 0xF0B7], "•"),  # Word's bullets, from Wingdings and Symbol
}
# TeX draws an accent and then its letter. Before a consonant, an acute may be an apostrophe.
_ACCENTED = re.compile("[¨ˆ˜ˇ˚˘˝¸][A-Za-zı]|´[aeiouyıAEIOUY]")  # noqa: RUF001
_MARKS = str.maketrans("¨ˆ˜ˇ˚˘˝¸´ı", "\u0308\u0302\u0303\u030c\u030a\u0306\u030b\u0327\u0301i")  # noqa: RUF001


class Run(NamedTuple):
    """Characters drawn together. `text` begins with a space if one comes before them."""

    text: str
    url: str
    left: float
    right: float
    y: float
    size: float
    pitch: float  # the width of a character if the font is monospaced, or else 0


def lines_of(runs: list[Run], page: int) -> list[Line]:
    groups: list[list[Run]] = []
    longest = None
    for run in runs:
        if not longest or abs(run.y - longest.y) > 0.6 * max(run.size, longest.size):
            groups.append([])
            longest = run
        elif _weight(run) > _weight(longest):
            longest = run
        groups[-1].append(run)
    return _in_order([line for group in groups if (line := _line(group, page)).text.strip()])


def _in_order(lines: list[Line]) -> list[Line]:
    """From the top down if the page has one column, since browsers draw boxed text last.

    Where any text stands beside other text, the order of drawing is the safer guess.
    """
    pieces = list(cut(lines, lambda before, line: not 0 < before.y - line.y < 1.7 * line.size))
    pieces.sort(key=lambda piece: -piece[0].y)
    worded = [piece for piece in pieces if len(piece) > 1 or len(piece[0].text) > 3]
    if any(upper[-1].y - lower[0].y < lower[0].size for upper, lower in pairwise(worded)):
        return lines
    return [line for piece in pieces for line in piece]


def _weight(run: Run) -> float:
    return len(run.text) * run.size


def _line(runs: list[Run], page: int) -> Line:
    main = max(runs, key=_weight)
    # An exponent may be longer than what it is raised from, but not larger.
    largest = max(runs, key=lambda run: run.size)
    base = largest if largest.size < 1.8 * main.size else main
    gaps = [0.0, *(after.left - before.right for before, after in pairwise(runs))]
    pieces: list[Span] = []
    for run, gap in zip(runs, gaps, strict=True):
        text, shift = run.text.lstrip(" "), _shift(run, base)
        if pieces and (text != run.text or gap > 0.2 * base.size or gap < -3 * base.size):
            # A space belongs to a link or an exponent only if that goes on after it.
            goes_on = (pieces[-1].shift, pieces[-1].url) == (shift, run.url)
            pieces.append(Span(" ", shift, run.url) if goes_on else Span(" "))
        pieces.append(Span(text, shift, run.url))
    spans = [
        Span(_spelt("".join(piece.text for piece in alike)), *marks)
        for marks, alike in groupby(pieces, lambda piece: (piece.shift, piece.url))
    ]
    return Line(
        spans,
        "".join(span.text for span in spans),
        page,
        min(run.left for run in runs),
        max(run.right for run in runs),
        base.y,
        base.size if _shift(main, base) else main.size,
        main.pitch if all(run.pitch for run in runs) else 0,
        max(gaps) > 2 * base.size,
    )


def _shift(run: Run, base: Run) -> str:
    rise = (run.y - base.y) / base.size
    if rise > 0.2 and (run.size < 0.9 * base.size or run.text.isdigit()):
        return "sup"
    return "sub" if rise < -0.1 and run.size < 0.9 * base.size else ""


def _spelt(text: str) -> str:
    # pdfium gives a character beyond U+FFFF in two halves.
    whole = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return _ACCENTED.sub(_accented, whole.translate(_LETTERS))


def _accented(match: re.Match[str]) -> str:
    joined = unicodedata.normalize("NFC", match[0][::-1].translate(_MARKS))
    return joined if len(joined) == 1 else match[0]
