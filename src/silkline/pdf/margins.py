"""Leaves out running heads and page numbers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from silkline.pdf.document import Line, Page, body_size

_MARGIN = 0.2  # of a page's height
_NUMBER = re.compile(r"\d{1,5}")
_LONE_NUMBER = re.compile(r"(?i)(?:page )?\W*(\d{1,5}|[ivx]{1,6})\W*(?:(?:of|/) ?\d+)?")


def without_margins(pages: list[Page]) -> list[Line]:
    """The lines of all pages, less those that recur at one height, apart from the text."""
    lines = [line for page in pages for line in page.lines]
    largest = 1.15 * body_size(lines)  # a slide's title may recur too
    by_height: defaultdict[int, list[Line]] = defaultdict(list)
    for page in pages:
        for line in _outermost(page):
            if line.size <= largest:
                by_height[round(line.y / 2)].append(line)
    dropped = {id(line) for level in by_height.values() for line in _running(level, len(pages))}
    return [line for line in lines if id(line) not in dropped] or lines


def _outermost(page: Page) -> Iterator[Line]:
    """The lines at the very top and the very bottom, if a gap sets them apart."""
    margin = _MARGIN * (page.top - page.bottom)
    for edge in page.top, page.bottom:
        inwards = sorted(page.lines, key=lambda line: abs(line.y - edge))
        for count, line in enumerate(inwards[:3], 1):
            if abs(line.y - edge) > margin or count == len(inwards):
                break
            if abs(inwards[count].y - line.y) > 1.7 * line.size:
                yield from inwards[:count]
                break


def _running(level: list[Line], pages: int) -> list[Line]:
    """Those of the lines at one height that repeat their words, or count the pages."""
    seen = Counter(sign for line in level for sign in _signs(line))
    enough = 2 if pages < 4 else 3
    running = [
        line
        for line in level
        if any(seen[sign] >= enough for sign in _signs(line)) or _is_page_number(line)
    ]
    # Where ordinary text usually stands, a repeat is chance.
    is_margin = len(running) > len(level) / 2 and len(running) >= pages / 4
    return running if is_margin else [line for line in running if _is_page_number(line)]


def _signs(line: Line) -> set[str | int]:
    """Its words, and how far its first and last numbers are from the page's own."""
    text = "".join(span.text for span in line.spans if not span.shift)  # not a footnote's number
    numbers = _NUMBER.findall(text)
    offsets = {int(number) - line.page for number in numbers[:1] + numbers[-2:]}
    # Among words, a number that runs ahead of the pages may be an invoice's or a year.
    is_lone = _LONE_NUMBER.fullmatch(text)
    return {line.text, *(offset for offset in offsets if offset <= 0 or is_lone)}


def _is_page_number(line: Line) -> bool:
    match = _LONE_NUMBER.fullmatch(line.text)
    return bool(match and (match[1].islower() or match[1] == str(line.page)))
