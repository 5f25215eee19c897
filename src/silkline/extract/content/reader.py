"""Reads a page's elements, once, into a layout. The tree is left as it was."""

import re
from collections.abc import Callable, Iterable
from typing import TypeAlias

from msgspec import Struct
from selectolax.lexbor import LexborHTMLParser, LexborNode

from silkline.extract.content import code, formulas, inline, looks, names, tabs
from silkline.extract.content.layout import LINE_BREAK, Attributes, Block, Box, Layout, Span
from silkline.extract.content.looks import Look
from silkline.extract.text import BLOCKS, HEADING_TAGS, UNSEEN, tag_ids, tidy

MAX_DEPTH = 100  # of boxes; deeper elements only end a block
_MAX_SHIFTS = 6  # of raised and lowered text, one inside another
# A pilcrow or the like, a link emoji, a glyph of an icon font, or a link past the menus.
_PERMALINK = re.compile(
    r"[¶§#∞⚓🔗\u200b\ufe0f\ue000-\uf8ff]+|permalink|(skip|jump) to .*", re.IGNORECASE
)
_INVISIBLE = " \u200b\u200c\u200d\u2060\ufeff"
_SPANS = {
    "a": "link", "em": "italic", "i": "italic", "strong": "bold", "b": "bold",
    "del": "struck", "s": "struck", "strike": "struck",
    "code": "code", "kbd": "code", "samp": "code", "tt": "code",
    "sup": "^", "sub": "_", "rt": "annotation", "q": "quotation",
}  # fmt: skip
_NEVER_READ = (
    *UNSEEN, "iframe", "noembed", "noframes", "title", "select", "datalist", "textarea",
    "audio", "video", "canvas", "rp",
)  # fmt: skip
_TELLING = frozenset({"hidden", "style", "aria-hidden", "role"})
_TABLE_ORDER = {"caption": 0, "thead": 1, "tbody": 2, "tfoot": 3}
_TEXT, _COMMENT = (node.tag_id for node in LexborHTMLParser("<p>x<!---->").css("p")[0].iter(True))


class _OpenSpan(Struct, gc=False):
    """An inline element that is being read, and the block and the part that it began at."""

    kind: str
    node: LexborNode
    attributes: Attributes
    block: int
    start: int


_Open: TypeAlias = Box | _OpenSpan | str
"""What to end when an element's children have been read. Text is added after them."""
_END_OF_BLOCK = "\n"
_Opener: TypeAlias = Callable[["Reader", LexborNode, str, Attributes], _Open | None]


class Reader:
    """`dropped` holds the `mem_id` of elements to leave out, and `is_menu` picks more."""

    def __init__(
        self,
        body: LexborNode,
        dropped: set[int],
        hidden: bool = False,
        buttons: bool = False,
        is_menu: Callable[[LexborNode, names.Named], bool] | None = None,
    ) -> None:
        self.has_passed_menus = False
        self._dropped = dropped
        self._is_menu = is_menu
        self._reads_hidden = hidden
        self._reads_buttons = buttons
        self._box = Box(body, "body", {})
        self._boxes = [self._box]
        self._blocks: list[Block] = []
        self._parts: list[str] = []  # of the block that is being read
        self._spans: list[Span] = []
        self._open_spans: list[_OpenSpan] = []
        # By `mem_id`: what is dropped, and the panels of tabs, each with its label.
        self._singled_out: dict[int, LexborNode | None] = dict.fromkeys(dropped)
        self._folded: set[str] = set()  # the ids of what a button unfolds

    def read(self, roots: Iterable[LexborNode]) -> Layout:
        """Each root is read even if it is hidden."""
        for root in roots:
            tag = root.tag or ""
            opener = _OPENERS.get(root.tag_id, _UNKNOWN)[0]
            if (opened := opener(self, root, tag, root.attributes)) is not None:
                self._read_children(root, opened)
            self._end_block()
        self._box.end = len(self._blocks)
        return Layout(self._boxes, self._blocks)

    def _read_children(self, parent: LexborNode, opened: _Open | None) -> None:
        """And then end `opened`. Most of the time that a page takes is spent in this loop."""
        above: list[tuple[LexborNode | None, _Open | None]] = [(None, opened)]
        node = parent.first_child
        parts, singled_out, look_of = self._parts, self._singled_out, looks.by_class
        while above:
            while node is not None:
                tag_id = node.tag_id
                if tag_id == _TEXT:
                    text = node.text_content or ""
                    if parts or not text.isspace():
                        parts.append(text)
                elif tag_id not in _SKIPPED:
                    opener, tag, is_usual = _OPENERS.get(tag_id, _UNKNOWN)
                    attributes = node.attributes
                    if attributes and is_usual:
                        classes = attributes.get("class")
                        if classes and look_of(classes):
                            is_usual = False
                        elif len(attributes) > 1 or not classes:
                            is_usual = _TELLING.isdisjoint(attributes) or _is_plain(attributes)
                    if is_usual and not (singled_out and node.mem_id in singled_out):
                        opened = opener(self, node, tag, attributes)
                    else:
                        opened = self._open_with_care(node)
                    if opened is not None:
                        if opened or node.next is not None:
                            above.append((node.next, opened))
                        node = node.first_child
                        continue
                node = node.next
            node, opened = above.pop()
            if not opened:
                continue
            if isinstance(opened, Box):
                self._close_box(opened)
            elif isinstance(opened, _OpenSpan):
                self._close_span(opened)
            elif opened == _END_OF_BLOCK:
                self._end_block()
            else:
                parts.append(opened)

    def _open_with_care(self, node: LexborNode) -> _Open | None:
        """For an element that may be more than its tag says. None if its children are not read."""
        opener, tag, attributes = (
            _OPENERS.get(node.tag_id, _UNKNOWN)[0],
            node.tag or "",
            node.attributes,
        )
        if self._singled_out and node.mem_id in self._singled_out:
            if label := self._singled_out[node.mem_id]:
                return self._open_panel(node, label)
            if tag in BLOCKS:
                self._end_block()
            return None
        look = looks.by_class(classes) if (classes := attributes.get("class")) else None
        if (look is Look.FORMULA or tag in formulas.TAGS) and self._add_formula(node):
            return None
        if looks.is_hidden(attributes):
            look = Look.HIDDEN
        elif attributes.get("role") == "tablist":
            look = Look.TABS
        if look:
            return self._open_by_look(look, opener, node, tag, attributes)
        return opener(self, node, tag, attributes)

    def _open_by_look(
        self, look: Look, opener: _Opener, node: LexborNode, tag: str, attributes: Attributes
    ) -> _Open | None:
        if look is Look.HIDDEN and not self._reads_hidden:
            if attributes.get("id") not in self._folded and attributes.get("role") != "tabpanel":
                return None
        elif look is Look.TABS and (labels := tabs.labels_by_panel(node)):
            self._singled_out |= {at: labels[at] for at in labels.keys() - self._dropped}
            return None
        elif look is Look.NOTE and tag in ("div", "aside", "details", "section"):
            return self._open_box(node, "note", attributes)
        elif look is Look.CODE and tag == "div":
            opener = Reader._add_listing
        elif look is Look.APART and tag not in BLOCKS:
            self._parts.append(" ")
            opened = opener(self, node, tag, attributes)
            return " " if opened == "" else opened
        return opener(self, node, tag, attributes)

    # Boxes and blocks

    def _end_block(self) -> None:
        if not (parts := self._parts):
            return
        text = (parts[0] if len(parts) == 1 else "".join(parts)).strip()
        if "  " in text or not text.isprintable():  # much quicker than to split every block
            text = " ".join(text.split())
            if "\0" in text:
                text = "\n".join(filter(None, map(str.strip, text.split(LINE_BREAK))))
            text = text if text.strip(_INVISIBLE) else ""
        spans = self._spans
        if text or "image" in [span[2] for span in spans]:
            self._add_block(text, parts.copy(), spans)
        else:
            for span in self._open_spans:  # one that began in this block now begins the next
                span.start *= span.block < len(self._blocks)
        parts.clear()
        self._spans = []

    def _add_block(self, text: str, parts: list[str], spans: list[Span]) -> None:
        block = Block(self._box, text, parts, spans)
        self._box.children.append(block)
        self._blocks.append(block)

    def _open_box(self, node: LexborNode, kind: str, attributes: Attributes) -> _Open:
        if self._parts:
            self._end_block()
        outer = self._box
        if outer.depth >= MAX_DEPTH:
            return _END_OF_BLOCK
        self._box = box = Box(node, kind, attributes, outer, outer.depth + 1, len(self._blocks))
        outer.children.append(box)
        self._boxes.append(box)
        return box

    def _open_container(self, node: LexborNode, tag: str, attributes: Attributes) -> _Open | None:
        named = names.of(tag, attributes)
        if named and self._is_menu and self._box.depth < MAX_DEPTH and self._is_menu(node, named):
            self._end_block()
            self.has_passed_menus = True
            return None
        box = self._open_box(node, tag, attributes)
        if named and isinstance(box, Box):
            box.named = named
        return box

    def _close_box(self, box: Box) -> None:
        if self._parts:
            self._end_block()
        box.end = len(self._blocks)
        self._box = outer = box.parent or box
        if not box.children and box.kind not in ("td", "th"):  # an empty cell keeps its column
            outer.children.pop()
            self._boxes.pop()

    def _add_box(self, node: LexborNode, kind: str, attributes: Attributes, text: str) -> None:
        """One that holds `text` and no more."""
        box = self._open_box(node, kind, attributes)
        if text or kind == "hr":
            self._add_block(text, [text], [])
        if isinstance(box, Box):
            self._close_box(box)

    def _add_rule(self, node: LexborNode, tag: str, attributes: Attributes) -> None:
        self._add_box(node, tag, attributes, "")

    def _add_listing(self, node: LexborNode, _: str, attributes: Attributes) -> None:
        self._add_box(node, "pre", attributes, code.text(node, self._dropped))

    def _open_table(self, node: LexborNode, tag: str, attributes: Attributes) -> _Open | None:
        if listing := code.beside_numbers(node):
            self._add_listing(listing, tag, attributes)
            return None
        box = self._open_container(node, tag, attributes)
        parts = [part for part in node.iter() if part.tag in _TABLE_ORDER]
        places = [_TABLE_ORDER[part.tag or ""] for part in parts]
        if places == sorted(places) or not isinstance(box, Box):
            return box
        # A browser shows the head first and the foot last, wherever they are written.
        for part in sorted(parts, key=lambda part: _TABLE_ORDER[part.tag or ""]):
            if (opened := self._open_with_care(part)) is not None:
                self._read_children(part, opened)
        self._close_box(box)
        return None

    def _open_panel(self, node: LexborNode, label: LexborNode) -> _Open:
        panel = self._open_box(node, "div", node.attributes)
        self._add_box(label, "label", {}, tidy(label.text()))
        return panel

    def _open_dialog(self, node: LexborNode, tag: str, attributes: Attributes) -> _Open | None:
        is_shown = "open" in attributes or self._reads_hidden
        return self._open_container(node, tag, attributes) if is_shown else None

    # What stands in a line

    def _open_inline(self, node: LexborNode, tag: str, attributes: Attributes) -> _Open:
        return ""

    def _skip(self, node: LexborNode, tag: str, attributes: Attributes) -> None:
        pass

    def _add_break(self, node: LexborNode, tag: str, attributes: Attributes) -> None:
        self._parts.append(LINE_BREAK)

    def _add_marked(self, text: str, kind: str, node: LexborNode) -> None:
        self._spans.append((len(self._parts), len(self._parts) + 1, kind, node))
        self._parts.append(text)

    def _add_image(self, node: LexborNode, tag: str, attributes: Attributes) -> None:
        if not (formulas.may_be_drawn(attributes) and self._add_formula(node)):
            self._add_marked("", "image", node)

    def _add_formula(self, node: LexborNode) -> bool:
        if (formula := formulas.read(node)) is None:
            return False
        if formula.is_display:
            self._add_box(node, "formula", {}, formula.tex and f"$${formula.tex}$$")
        elif formula.tex:
            self._add_marked(f"${formula.tex}$", "verbatim", node)
        return True

    def _add_tick(self, node: LexborNode, tag: str, attributes: Attributes) -> None:
        """A checkbox that begins an item of a list makes it a task."""
        item = self._box.parent if self._box.kind == "p" else self._box
        if item and item.kind == "li" and (attributes.get("type") or "").lower() == "checkbox":
            is_first = item.first == len(self._blocks) and len(self._parts) < 9
            if is_first and not "".join(self._parts).strip():
                self._add_marked("[x] " if "checked" in attributes else "[ ] ", "verbatim", node)

    def _open_noscript(self, node: LexborNode, tag: str, attributes: Attributes) -> _Open | None:
        return "" if self._reads_hidden else None

    def _open_button(self, node: LexborNode, tag: str, attributes: Attributes) -> _Open | None:
        """A button that unfolds something, as in an accordion, is its title."""
        unfolds = "aria-expanded" in attributes and "aria-haspopup" not in attributes
        if unfolds:
            self._folded.update((attributes.get("aria-controls") or "").split())
        if unfolds or self._reads_buttons or self._box.kind in HEADING_TAGS:
            self._parts.append(" ")
            return " "
        return None

    def _open_span(self, node: LexborNode, tag: str, attributes: Attributes) -> _Open:
        kind = _SPANS[tag]
        for outer in self._open_spans:
            if outer.kind == kind and (kind not in "^_" or len(self._open_spans) > _MAX_SHIFTS):
                return ""  # italics in italics would read as bold
        if kind == "link" and "href" not in attributes:
            return ""
        parts = self._parts
        if kind == "link" and self._spans and self._spans[-1][1:3] == (len(parts), kind):
            parts.append(" ")  # two that touch are set apart by a style sheet
        span = _OpenSpan(kind, node, attributes, len(self._blocks), len(parts))
        self._open_spans.append(span)
        return span

    def _close_span(self, span: _OpenSpan) -> None:
        kind, node, attributes, start = span.kind, span.node, span.attributes, span.start
        self._open_spans.pop()
        parts = self._parts
        if span.block != len(self._blocks):  # it is round whole blocks, as a link is round a card
            if kind in ("link", "italic", "bold", "struck"):
                for block in self._blocks[span.block :]:
                    if start < len(block.parts):
                        block.spans.append((start, len(block.parts), kind, node))
                    start = 0
            start = 0
        if start == len(parts):
            return
        if kind in inline.SPELT:
            inline.spell(kind, node, parts, start, self._has_link(start))
        elif kind == "link" and self._is_permalink(attributes, start):
            del parts[start:]
            while self._spans and self._spans[-1][0] >= start:
                self._spans.pop()
        else:
            self._spans.append((start, len(parts), kind, node))
            if kind == "link" and inline.is_footnote_link(attributes):
                inline.spell("^", node, parts, start, is_link=True)
            elif kind == "struck" and inline.is_replaced(node, parts[-1]):
                parts.append(" ")

    def _has_link(self, start: int) -> bool:
        return any(span[2] == "link" and span[0] >= start for span in self._spans[-3:])

    def _is_permalink(self, attributes: Attributes, start: int) -> bool:
        if (attributes["href"] or "")[:1] != "#" and self._box.kind not in HEADING_TAGS:
            return False
        return bool(_PERMALINK.fullmatch("".join(self._parts[start:]).strip()))


def _is_plain(attributes: Attributes) -> bool:
    return attributes.get("role") != "tablist" and not looks.is_hidden(attributes)


def _each(opener: _Opener, *tags: str) -> dict[int, tuple[_Opener, str, bool]]:
    """With whether the tag alone is enough to go by."""
    return {
        min(tag_ids(tag)): (opener, tag, tag not in formulas.TAGS or tag == "img") for tag in tags
    }


_UNKNOWN: tuple[_Opener, str, bool] = Reader._open_inline, "", False
_OPENERS = {
    **_each(
        Reader._open_inline, "span", "tbody", "thead", "tfoot", "label", "small", "time", "var"
    ),
    **_each(Reader._open_box, *BLOCKS),
    **_each(Reader._open_container, *names.CONTAINERS & BLOCKS),
    **_each(Reader._open_span, *_SPANS),
    **_each(Reader._skip, *_NEVER_READ),
    **_each(Reader._add_listing, "pre", "xmp", "listing"),
    **_each(Reader._open_table, "table"),
    **_each(Reader._open_dialog, "dialog"),
    **_each(Reader._open_button, "button"),
    **_each(Reader._open_noscript, "noscript"),
    **_each(Reader._add_rule, "hr"),
    **_each(Reader._add_break, "br"),
    **_each(Reader._add_image, "img"),
    **_each(Reader._add_tick, "input"),
}
_SKIPPED = {_COMMENT} | tag_ids(*set(_NEVER_READ) - formulas.TAGS)
