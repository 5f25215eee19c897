"""The blocks that are kept as CommonMark, with GitHub's tables, tasks and strikethrough."""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate, takewhile
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from silkline.extract.allowance import Allowance
from silkline.extract.content import anchors, bare_tex, code, images, markup
from silkline.extract.content.chunks import Heading
from silkline.extract.content.layout import Block, Box, Layout, Span
from silkline.extract.content.looks import LABEL
from silkline.extract.content.roles import Lead, Titled
from silkline.extract.text import HEADING_TAGS, tidy

# Each level copies the text inside it, so deeper lists, quotations and tables give only words.
_MAX_LEVELS = 32
_MAX_SPAN = 20
_MAX_REPEATED = 4000  # characters of one link's URL, over all the blocks that it is round
_EMPHASIS = {"italic": "*", "bold": "**", "struck": "~~"}
_NUMBERINGS = {"loweralpha": "a", "upperalpha": "A", "lowerroman": "i", "upperroman": "I"}
_TITLE_CLASS = re.compile("title|heading|^icon$", re.IGNORECASE)
_LONGEST_TITLE = 100  # characters


class _Cell(NamedTuple):
    """A cell of a table, and how many columns and rows it spans."""

    blocks: list[str]
    columns: int
    rows: int


class Markdown:
    """`resolve` makes a link absolute, or raises ValueError."""

    def __init__(
        self, layout: Layout, resolve: Callable[[str], str], allowance: Allowance, links: bool
    ) -> None:
        self._layout = layout
        self._resolve = resolve
        self._allowance = allowance  # for what is copied: URLs, and the margin of each line
        self._has_links = links
        self._urls: dict[str, str] = {}
        self._repeated: dict[int, int] = {}  # by `mem_id`
        self._languages: dict[int, str | None] = {}
        self._level = 0
        self._blocks = self._inside(layout.boxes[0])
        self.text = "\n\n".join(self._blocks)

    def headings(self) -> list[Heading]:
        """Those that are not inside a list, a quotation or a table."""
        found, start = [], 0
        for block in self._blocks:
            if isinstance(block, Titled):
                text = tidy(" ".join(each.text for each in self._layout.kept(block.box)))
                found.append(Heading(start, block.index(" "), text, anchors.of(block.box.node)))
            start += len(block) + len("\n\n")
        return found

    def leads(self) -> set[int]:
        """Where the blocks end that belong with the next."""
        ends = accumulate(len(block) + len("\n\n") for block in self._blocks)
        pairs = zip(self._blocks, ends, strict=True)
        return {end - len("\n\n") for block, end in pairs if isinstance(block, Lead)}

    def _inside(self, box: Box) -> list[str]:
        written: list[str] = []
        self._write(box.children, written)
        return written

    def _write(self, children: list[Box | Block], written: list[str]) -> None:
        for child in children:
            if isinstance(child, Block):
                if child.is_kept and (paragraph := self._paragraph(child)):
                    written.append(paragraph)
            elif write := _LEAVES.get(child.kind):
                is_kept = any(each.is_kept for each in self._layout.blocks[child.first : child.end])
                if is_kept and (leaf := write(self, child)):
                    written.append(leaf)
            elif (nest := _NESTING.get(child.kind)) and self._level < _MAX_LEVELS:
                self._level += 1
                written += filter(None, nest(self, child))
                self._level -= 1
            else:
                self._write(child.children, written)

    # Inside a block

    def _paragraph(self, block: Block) -> str:
        if "\\" in block.text:
            block = bare_tex.marked(block)
        if not block.spans and "\n" not in block.text:
            return markup.line(markup.escape(block.text))
        return markup.paragraph(self._inline(block))

    def _inline(self, block: Block, without: str = "") -> str:
        """Each span's Markdown takes the place of its first part, and the others are emptied."""
        parts = markup.escape_each(block.parts)
        inner: Span | None = None
        for span in block.spans:
            start, end, kind = span.start, span.end, span.kind
            if kind == without:
                continue
            source = block.parts if kind in ("code", "verbatim") else parts
            text = source[start] if end - start == 1 else "".join(source[start:end])
            if kind == "code":
                text = markup.code(text)
                if inner and inner.kind == "link" and inner.start == start and inner.end == end:
                    text = self._link(text, inner)  # as code cannot hold a link
            elif kind == "link":
                text = self._link(text, span)
            elif kind == "image":
                text = self._image(span.node)
            elif kind in _EMPHASIS:
                text = markup.emphasis(text, _EMPHASIS[kind])
            parts[start] = text
            for at in range(start + 1, end):
                parts[at] = ""
            inner = span
        return "".join(parts)

    def _link(self, text: str, link: Span) -> str:
        if not (self._has_links and (url := self._url(link.attributes.get("href") or ""))):
            return text
        # Round a whole card, each block is a link, unless that takes too many copies of it.
        if link.is_spread:
            repeated = self._repeated.get(link.node.mem_id, 0)
            if repeated >= _MAX_REPEATED:
                return text
            self._repeated[link.node.mem_id] = repeated + len(url)
        return markup.link(text, self._allowance.take(url))

    def _image(self, node: LexborNode) -> str:
        url = next(filter(None, map(self._url, images.sources(node))), None)
        alt = markup.escape(tidy(node.attrs.get("alt")))
        return f"![{alt}]({self._allowance.take(url)})" if url else ""

    def _url(self, link: str) -> str:
        """Empty if it leads nowhere that a reader could go."""
        page, mark, fragment = (link := link.strip()).partition("#")
        if (url := self._urls.get(page)) is None:
            url = self._urls[page] = markup.destination(self._absolute(page))
        return url + markup.destination(mark + fragment) if url and mark else link and url

    def _absolute(self, link: str) -> str:
        if link[:7].lower().startswith(("mailto:", "tel:", "ftp:")):
            return link
        try:
            url = "" if link.startswith("data:") else self._resolve(link)
        except ValueError:
            return ""
        return url if url.startswith(("http:", "https:")) else ""

    # Boxes that hold no others

    def _listing(self, box: Box) -> str:
        return markup.fence(
            self._layout.blocks[box.first].text, code.language(box.node, self._languages)
        )

    def _formula(self, box: Box) -> str:
        return self._layout.blocks[box.first].text

    def _rule(self, box: Box) -> str:
        # Dashes under a line of a list would make it a heading.
        return "***" if self._level else "---"

    def _label(self, box: Box) -> str:
        blocks = self._layout.blocks[box.first : box.end]
        text = " ".join([self._inline(block, "bold") for block in blocks if block.is_kept])
        return Lead(markup.paragraph(markup.emphasis(text, "**")))

    # Boxes that may

    def _heading(self, box: Box) -> list[str]:
        """One that a page forgot to close is round the text below it, which stays as it is."""
        blocks, count = self._inside(box), 1
        if any(isinstance(child, Box) for child in box.children):
            lines = [self._paragraph(each) for each in self._layout.blocks[box.first : box.end][:3]]
            count = len(list(takewhile(lines.__contains__, blocks[:3])))
            count = min(count, 1) if sum(map(len, blocks[:count])) > 3 * _LONGEST_TITLE else count
        heading = Titled(markup.heading("#" * int(box.kind[1]), " ".join(blocks[:count])))
        heading.box = box
        return [heading, *blocks[count:]]

    def _term(self, box: Box) -> list[str]:
        return list(map(Lead, self._inside(box)))

    def _panel(self, box: Box) -> list[str]:
        """A heading in one tab is not over the next tabs, so it begins no section."""
        return [Lead(each) if isinstance(each, Titled) else each for each in self._inside(box)]

    def _quote(self, box: Box) -> list[str]:
        return [self._quoted(self._inside(box))]

    def _quoted(self, blocks: list[str]) -> str:
        self._allowance.spend(len("> ") * _lines(blocks))
        return markup.quote("\n\n".join(blocks))

    def _note(self, box: Box) -> list[str]:
        blocks, first = self._inside(box), self._layout.blocks[box.first : box.end][:1]
        is_titled = first and first[0].is_kept and _is_title(first[0], box)
        # Not if the first block is a list or a table, with the title somewhere in it.
        if is_titled and blocks and blocks[0].lstrip("# ") == self._paragraph(first[0]):
            blocks[0] = self._label(first[0].box)
        return [self._quoted(blocks)]

    def _list(self, box: Box) -> list[str]:
        items = [child for child in box.children if isinstance(child, Box) and child.kind == "li"]
        step = -1 if "reversed" in box.attributes else 1
        number = _number(box, "start", len(items) if step < 0 else 1)
        marker, lines, style = "", [], _numbering(box)
        for child in _unwrapped(box):
            blocks: list[str] = []
            is_item = isinstance(child, Box) and child.kind == "li"
            self._write(child.children if isinstance(child, Box) and is_item else [child], blocks)
            number = _number(child, "value", number) if isinstance(child, Box) else number
            if not blocks:
                number += step * is_item
                continue
            if is_item or not marker:
                start = markup.marker(max(number, 0), style)
                marker = start[: start.index(" ") + 1]
                number += step
            else:  # a list put straight into a list belongs to the item before it
                start = "\n" * (not blocks[0].startswith(("- ", "1. "))) + " " * len(marker)
            self._allowance.spend(len(marker) * _lines(blocks))
            lines.append(start + markup.indent(_item(blocks), len(marker)))
        return ["\n".join(lines)]

    def _table(self, box: Box) -> list[str]:
        others: list[str] = []
        cells = []
        for child in box.children:
            if isinstance(child, Box) and child.kind == "tr":
                cells.append([self._cell(cell) for cell in child.children if isinstance(cell, Box)])
            else:
                self._write([child], others)
        rows = [row for row in _grid(cells) if any(row)]
        is_grid = len(rows) > 1 and any(any(row[1:]) for row in rows)
        if is_grid and box.attributes.get("role") != "presentation" and not _is_layout(box):
            return [*others, markup.table([list(map(markup.cell, row)) for row in rows])]
        return others + [block for row in rows for blocks in row for block in blocks]

    def _cell(self, box: Box) -> _Cell:
        blocks = [block for block in self._inside(box) if block != "***"]
        if box.kind == "th":  # which is a heading already
            blocks = [
                each.partition(" ")[2] if isinstance(each, Titled) else each for each in blocks
            ]
        if not box.attributes:
            return _Cell(blocks, 1, 1)
        columns = min(_number(box, "colspan", 1), _MAX_SPAN)
        return _Cell(blocks, columns, _number(box, "rowspan", 1))


_LEAVES: dict[str, Callable[[Markdown, Box], str]] = {
    "pre": Markdown._listing,
    "formula": Markdown._formula,
    "hr": Markdown._rule,
    LABEL: Markdown._label,
}
_NESTING: dict[str, Callable[[Markdown, Box], list[str]]] = {
    **dict.fromkeys(HEADING_TAGS, Markdown._heading),
    **dict.fromkeys(("ul", "ol", "menu"), Markdown._list),
    "blockquote": Markdown._quote,
    "note": Markdown._note,
    "dt": Markdown._term,
    "panel": Markdown._panel,
    "table": Markdown._table,
}


def _is_title(block: Block, note: Box) -> bool:
    box = block.box
    if box is note or box.end - box.first > 1 or not 0 < len(block.text) < _LONGEST_TITLE:
        return False
    is_named = _TITLE_CLASS.search(box.attributes.get("class") or "")
    return bool(is_named) or box.kind in HEADING_TAGS or box.kind == "summary"


def _numbering(box: Box) -> str | None:
    """As the `type` of an `<ol>` has it, or None for bullets."""
    named = _NUMBERINGS.keys() & (box.attributes.get("class") or "").split()
    style = _NUMBERINGS[min(named)] if named else box.attributes.get("type") or "1"
    return style if box.kind == "ol" else None


def _unwrapped(box: Box) -> Iterator[Box | Block]:
    """A list's children, and in the place of a `<div>` round some items, those items."""
    for child in box.children:
        if isinstance(child, Box) and child.kind == "div":
            yield from _unwrapped(child)
        else:
            yield child


def _item(blocks: list[str]) -> str:
    if len(blocks) == 1:
        return blocks[0]
    gaps = ("\n" if block.startswith(("- ", "1. ")) else "\n\n" for block in blocks)
    return "".join(map(str.__add__, gaps, blocks)).lstrip("\n")


def _lines(blocks: list[str]) -> int:
    return sum([block.count("\n") + 2 for block in blocks])


def _is_layout(box: Box) -> bool:
    """Whether it holds headings or tables, which the cells of a table of data do not."""
    return any(
        child.kind == "table" or child.kind in HEADING_TAGS or _is_layout(child)
        for child in box.children
        if isinstance(child, Box) and child.kind not in ("caption", "th", "note")
    )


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


def _number(box: Box, attribute: str, default: int) -> int:
    value = (box.attributes.get(attribute) or "").strip()
    return int(value) if value.isdecimal() and len(value) < 9 else default
