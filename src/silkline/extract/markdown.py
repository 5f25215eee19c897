"""A page's main content as CommonMark, with GitHub's tables and strikethrough."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from silkline.extract import markup
from silkline.extract.allowance import Allowance
from silkline.extract.pruning import main_content
from silkline.extract.text import BLOCKS, tidy

# Each level copies the text inside it, so deeper elements give only their words.
_MAX_LEVELS = 32
_MAX_SPAN = 20
_MAX_REPEATED = 4000  # characters of one link's URL, over all the blocks that it is round
_HEADINGS = {f"h{level}": "#" * level for level in range(1, 7)}
_EMPHASIS = {"em": "*", "i": "*", "strong": "**", "b": "**", "del": "~~", "s": "~~"}
_CODE = {"code", "kbd", "samp", "tt"}
_LISTS = {"ul", "ol", "menu"}
_TABLE = {"table", "tr", "td", "th"}
_WRAPPING = {"a", "li", "blockquote", *_HEADINGS, *_EMPHASIS, *_LISTS, *_TABLE}
_LANGUAGE = re.compile(
    r"(?:^|\s)(?:language-|lang-|highlight-(?:source-)?|brush:\s*)([\w+#-]{1,40})"
)
_NO_LANGUAGE = {"default", "none", "plaintext"}


class _Item(str):
    """A list item's Markdown, without its marker."""


class _Cell(NamedTuple):
    """A cell of a table, and how many columns and rows it spans."""

    blocks: list[str]
    columns: int
    rows: int


@dataclass
class _Element:
    """An element whose children are being read, and what they have come to so far."""

    node: LexborNode
    tag: str
    blocks: list[str] = field(default_factory=list)
    line: list[str] = field(default_factory=list)
    cells: list[_Cell] = field(default_factory=list)
    rows: list[list[_Cell]] = field(default_factory=list)
    is_layout: bool = False
    """Whether it holds headings or tables, which the cells of a table of data do not."""

    def add(self, *blocks: str) -> None:
        """End the current paragraph, and put `blocks` after it."""
        if self.line and (paragraph := markup.paragraph("".join(self.line))):
            self.blocks.append(paragraph)
        self.line.clear()
        self.blocks += filter(None, blocks)

    def finish(self) -> list[str]:
        self.add()
        return self.blocks


def render(tree: LexborHTMLParser, resolve: Callable[[str], str]) -> str:
    """`resolve` makes a link absolute, or raises ValueError. `tree` is left as it was."""
    pruned = main_content(tree)
    return _Writer(resolve, Allowance(tree, "Markdown")).write(pruned.root) if pruned else ""


class _Writer:
    """Walks a tree once, and builds the Markdown of each element from that of its children."""

    def __init__(self, resolve: Callable[[str], str], allowance: Allowance) -> None:
        self._resolve = resolve
        self._allowance = allowance  # for what is copied: URLs, and the margin of each line
        self._open: list[_Element] = []

    def write(self, root: LexborNode) -> str:
        self._open.append(whole := _Element(root, ""))
        for node, is_start in _walk(root, leaves={"pre", *_CODE}):
            inner, tag = self._open[-1], node.tag or ""
            if node.is_text_node:
                inner.line.append(markup.escape(node.text_content or ""))
            elif is_start:
                self._start(node, tag, inner)
            elif node is inner.node:
                self._end(self._open.pop(), self._open[-1])
            elif tag in BLOCKS and tag != "br":
                inner.add()
        return "\n\n".join(whole.finish())

    def _start(self, node: LexborNode, tag: str, outer: _Element) -> None:
        if tag == "br":
            outer.line.append("\n")
        elif tag == "hr":
            outer.add("---")
        elif tag == "pre" or (tag in _CODE and node.css_first("pre")):
            outer.add(markup.fence(_verbatim(node), _language(node)))
        elif tag in _CODE:
            outer.line.append(markup.code(_verbatim(node)))
        elif tag == "img":
            if url := self._url(node, "data-src") or self._url(node, "src"):
                outer.line.append(f"![{markup.escape(tidy(node.attrs.get('alt')))}]({url})")
        elif tag in _WRAPPING and len(self._open) < _MAX_LEVELS and not self._repeats(tag):
            self._open.append(_Element(node, tag))
        elif tag in BLOCKS:
            outer.add()

    def _repeats(self, tag: str) -> bool:
        """Italics in italics would read as bold."""
        mark = _EMPHASIS.get(tag)
        return bool(mark) and any(_EMPHASIS.get(each.tag) == mark for each in self._open)

    def _end(self, element: _Element, outer: _Element) -> None:
        tag = element.tag
        outer.is_layout |= element.is_layout or tag in _HEADINGS or tag == "table"
        if tag in _EMPHASIS:
            _wrap(element, outer, *markup.emphasis(_EMPHASIS[tag]))
        elif tag == "a":
            self._link(element, outer, self._url(element.node, "href"))
        elif tag in _HEADINGS:
            outer.add(markup.heading(_HEADINGS[tag], " ".join(element.finish())))
        elif tag == "blockquote":
            self._allowance.spend(len("> ") * _lines(element.finish()))
            outer.add(markup.quote("\n\n".join(element.blocks)))
        elif tag == "li":
            outer.add(_item(element.finish()))
        elif tag in _LISTS:
            outer.add(_list(element, self._allowance))
        elif tag in ("td", "th") and outer.tag == "tr":
            columns = min(_number(element.node, "colspan"), _MAX_SPAN)
            outer.cells.append(_Cell(element.finish(), columns, _number(element.node, "rowspan")))
        elif tag == "tr" and outer.tag == "table":
            outer.rows.append(element.cells)
            outer.add(*element.finish())
        else:
            stray = [block for cell in element.cells for block in cell.blocks]
            outer.add(*element.finish(), *stray, *_table(element))

    def _link(self, element: _Element, outer: _Element, url: str | None) -> None:
        """Round a whole card, each block is a link, unless that takes too many copies of it."""
        if not url:
            _wrap(element, outer, "", "")
        elif not element.blocks:
            _wrap(element, outer, "[", f"]({url})")
        else:
            blocks, linked = element.finish(), max(_MAX_REPEATED // len(url), 1)
            self._allowance.spend(len(url) * (len(blocks[:linked]) - 1))
            outer.add(*(markup.wrap_block(block, "[", f"]({url})") for block in blocks[:linked]))
            outer.add(*blocks[linked:])

    def _url(self, node: LexborNode, attribute: str) -> str | None:
        link = (node.attrs.get(attribute) or "").strip()
        if link.lower().startswith(("mailto:", "tel:", "ftp:")):
            return markup.destination(self._allowance.take(link))
        try:
            url = self._resolve(link) if link else ""
        except ValueError:
            return None
        is_web = url.startswith(("http:", "https:"))
        return markup.destination(self._allowance.take(url)) if is_web else None


def _walk(root: LexborNode, leaves: set[str]) -> Iterator[tuple[LexborNode, bool]]:
    """Each node under `root` as it starts, and each element but the `leaves` as it ends."""
    above: list[LexborNode] = []
    node = root.first_child
    while node is not None or above:
        if node is None:
            yield (ended := above.pop()), False
            node = ended.next
            continue
        yield node, True
        if node.is_element_node and node.tag not in leaves:
            above.append(node)
            node = node.first_child
        else:
            node = node.next


def _wrap(element: _Element, outer: _Element, before: str, after: str) -> None:
    if element.blocks:  # a link round a whole card
        outer.add(*(markup.wrap_block(block, before, after) for block in element.finish()))
    else:
        outer.line.append(markup.wrap("".join(element.line), before, after))


def _item(blocks: list[str]) -> _Item:
    gaps = ("\n" if block.startswith(("- ", "1. ")) else "\n\n" for block in blocks)
    return _Item("".join(map(str.__add__, gaps, blocks)).lstrip("\n"))


def _lines(blocks: list[str]) -> int:
    return sum(block.count("\n") + 2 for block in blocks)


def _list(element: _Element, allowance: Allowance) -> str:
    number, marker, lines = _number(element.node, "start"), "", []
    width = len(f"{number}. ") if element.tag == "ol" else len("- ")
    allowance.spend(width * _lines(element.finish()))
    for block in element.blocks:
        if isinstance(block, _Item) or not marker:
            marker = f"{number}. " if element.tag == "ol" else "- "
            number += 1
            lines.append(marker + markup.indent(block, len(marker)))
        else:  # a list put straight into a list belongs to the item before it
            lines.append(" " * len(marker) + markup.indent(block, len(marker)))
    return "\n".join(lines)


def _table(table: _Element) -> list[str]:
    rows = [row for row in _grid(table.rows) if any(row)]
    is_grid = len(rows) > 1 and any(any(row[1:]) for row in rows)
    if is_grid and not table.is_layout and table.node.attrs.get("role") != "presentation":
        return [markup.table([[markup.cell(blocks) for blocks in row] for row in rows])]
    return [block for row in rows for blocks in row for block in blocks]


def _grid(rows: list[list[_Cell]]) -> Iterator[list[list[str]]]:
    """Markdown has no spans, so empty cells keep the others in their columns."""
    taken_until: dict[int, int] = {}
    for number, cells in enumerate(rows):
        row: list[list[str]] = []
        for cell in cells:
            while len(row) < _MAX_SPAN and taken_until.get(len(row), 0) > number:
                row.append([])
            for column in range(max(cell.columns, 1)):
                taken_until[len(row)] = number + cell.rows
                row.append([] if column else cell.blocks)
        yield row


def _number(node: LexborNode, attribute: str) -> int:
    value = (node.attrs.get(attribute) or "").strip()
    return int(value) if value.isdecimal() and len(value) < 9 else 1


def _verbatim(code: LexborNode) -> str:
    parts = [""]
    for node, is_start in _walk(code, leaves=set()):
        if node.is_text_node:
            parts.append(node.text_content or "")
        elif node.tag == "br":
            parts += ["\n"] if is_start else []
        elif node.tag in BLOCKS and parts[-1][-1:] not in ("", "\n"):
            parts.append("\n")
    return "".join(parts)


def _language(pre: LexborNode) -> str:
    parent = pre.parent
    for node in filter(None, (pre.css_first("code"), pre, parent, parent and parent.parent)):
        attributes = node.attributes
        given = attributes.get("data-lang") or attributes.get("data-language")
        if match := _LANGUAGE.search(f"lang-{given}" if given else attributes.get("class") or ""):
            return "" if match[1] in _NO_LANGUAGE else match[1]
    return ""
