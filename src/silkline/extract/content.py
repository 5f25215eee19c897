"""A page's main content as plain text, and where its sections begin."""

import re
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from silkline.extract.pruning import main_content
from silkline.extract.text import BLOCKS, HEADINGS, tag_ids, tidy


class Section(NamedTuple):
    """`anchor` is the URL fragment that leads here, unescaped; `start` is an offset in the text."""

    anchor: str | None
    heading: str
    start: int


class Content(NamedTuple):
    """A page's main text, and where its headings are in that."""

    text: str
    sections: list[Section]


# Marks go into the tree, so that one call can then read all of it. The parser leaves no NUL in a
# page's text, so no page can forge them.
_BREAK = b"\0 "
_OPEN_PRE, _CLOSE_PRE, _OPEN_HEADING, _CLOSE_HEADING = "\0<", "\0>", "\0[", "\0]"
_MARK = re.compile(r"(\0[<>\[\]])")
_BREAKS = re.compile(r"\n?(?:\0 )+\n?")
_SPACES = re.compile("  +")
_EDGES = {
    **dict.fromkeys(tag_ids(*BLOCKS), (_BREAK, _BREAK)),
    **dict.fromkeys(tag_ids("td", "th"), (b" ", b"")),
    **dict.fromkeys(tag_ids("br", "hr", "tr"), (_BREAK, b"")),
    **dict.fromkeys(tag_ids("pre"), (_OPEN_PRE.encode(), _CLOSE_PRE.encode())),
}
_TERMS = tag_ids("dt", "summary", "caption", "figcaption", "legend")
_TITLES = HEADINGS | _TERMS
_NEARBY = 8


def read(tree: LexborHTMLParser, sections: bool = True) -> Content:
    """The main content, a block to a line. `tree` is left as it was.

    There is a section for each heading, and for each term or caption that has an anchor.
    `sections=False` gives the same text sooner.
    """
    if (pruned := main_content(tree)) is None:
        return Content("", [])
    titles = _titles(pruned.blocks) if sections else []
    for node in pruned.blocks:
        before, after = _EDGES.get(node.tag_id, (b"", b""))
        if before:
            node.insert_before(before)
        if after:
            node.insert_after(after)
    for node, _ in titles:
        node.insert_before(_OPEN_HEADING)
        node.insert_after(_CLOSE_HEADING)
    return _lay_out(pruned.root.text(), [anchor for _, anchor in titles])


def _lay_out(marked: str, anchors: list[str | None]) -> Content:
    blocks: list[str] = []
    sections: list[Section] = []
    upcoming = iter(anchors)
    length = pre_depth = 0
    pieces = _MARK.split(marked)
    for mark, piece in zip(["", *pieces[1::2]], pieces[::2], strict=True):
        pre_depth += (mark == _OPEN_PRE) - (mark == _CLOSE_PRE)
        block = _preformatted(piece) if pre_depth else _lines(piece)
        anchor = next(upcoming) if mark == _OPEN_HEADING else None
        if block:
            if mark == _OPEN_HEADING:
                sections.append(Section(anchor, tidy(block), length))
            blocks.append(block)
            length += len(block) + 1
    return Content("\n".join(blocks), sections)


def _lines(piece: str) -> str:
    for space in "\n\t\r\f\xa0":  # quicker than splitting into words
        piece = piece.replace(space, " ")
    return _SPACES.sub(" ", "\n".join(filter(None, map(str.strip, piece.split("\0")))))


def _preformatted(piece: str) -> str:
    return (_BREAKS.sub("\n", piece) if "\0" in piece else piece).lstrip("\n").rstrip()


def _titles(blocks: list[LexborNode]) -> list[tuple[LexborNode, str | None]]:
    nodes = (node for node in blocks if node.tag_id in _TITLES and node.parent)
    found = ((node, node.id or _anchor_inside(node) or _anchor_above(node)) for node in nodes)
    return [(node, anchor) for node, anchor in found if anchor or node.tag_id in HEADINGS]


def _name(node: LexborNode) -> str | None:
    if not node.is_element_node:
        return None
    return node.id or (node.tag == "a" and node.attrs.get("name")) or None


def _anchor_inside(title: LexborNode) -> str | None:
    return next(filter(None, map(_name, islice(title.traverse(), 1, _NEARBY))), None)


def _anchor_above(title: LexborNode) -> str | None:
    """The nearest anchor with no text between it and the title: an empty element, or a wrapper."""
    node, found = title, None
    for _ in range(2 * _NEARBY):
        if (above := node.prev) is not None:
            if not _is_blank(above):
                break
            found = found or _name(above) or _anchor_inside(above)
        elif (above := node.parent) is None or above.tag in ("body", "main"):
            break
        elif above.id:  # a section's own id outlasts those generated for cross-references
            return above.id if above.tag == "section" else found or above.id
        node = above
    return found


def _is_blank(node: LexborNode) -> bool:
    if node.is_text_node:
        return node.is_empty_text_node
    inside = list(islice(node.traverse(include_text=True, skip_empty=True), _NEARBY))
    return len(inside) < _NEARBY and not any(each.is_text_node for each in inside)
