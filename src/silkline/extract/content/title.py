"""Finds the heading that is a page's own title, among a site's name and the titles of teasers."""

from silkline.extract.content.layout import Box, Layout
from silkline.extract.text import tidy

_LEVELS = ("h1", "h2", "h3")
_CANDIDATES = 60
_MOST_OF_IT = 0.4


def find(layout: Layout, declared: str) -> Box | None:
    """`declared` is the page's `<title>`, which usually has the heading's words and the site's."""
    headings = [box for box in layout.boxes if box.kind in _LEVELS][:_CANDIDATES]
    best, most = None, 0.0
    for box in headings:
        text = " ".join([block.text for block in layout.blocks[box.first : box.end]]).strip()
        share = _share(text, declared)
        if not text or (box.kind != "h1" and share < _MOST_OF_IT):
            continue
        likeness = share + (box.kind == "h1") * 0.5 - _is_link_away(layout, box) * 0.6
        if likeness > most:
            best, most = box, likeness
    return best


def is_declared(heading: str, declared: str) -> bool:
    return _share(tidy(heading), declared) >= _MOST_OF_IT


def _share(text: str, declared: str) -> float:
    return len(text) / len(declared) if text and text.casefold() in declared.casefold() else 0


def _is_link_away(layout: Layout, box: Box) -> bool:
    """As a site's name is."""
    block = layout.blocks[box.first]
    links = [span for span in block.spans if span.kind == "link"]
    is_away = any((link.attributes.get("href") or "#")[0] != "#" for link in links)
    return is_away and block.linked() >= len(block.text) - 1
