"""Walks a page's elements, once, and adds each to the layout. The tree is left as it was."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

from selectolax.lexbor import LexborHTMLParser, LexborNode

from silkline.extract.content import code, formulas, images, looks, names, tabs
from silkline.extract.content.builder import MAX_DEPTH, Builder
from silkline.extract.content.layout import LINE_BREAK, Attributes, Box, Layout, Span
from silkline.extract.nodes import is_followed_by_words
from silkline.extract.text import BLOCKS, HEADING_TAGS, UNSEEN, tag_ids

_SPANS = {
    "a": "link", "em": "italic", "i": "italic", "strong": "bold", "b": "bold",
    "del": "struck", "s": "struck", "strike": "struck",
    "code": "code", "kbd": "code", "samp": "code", "tt": "code",
    "sup": "^", "sub": "_", "rt": "annotation", "q": "quotation", looks.REMARK: "remark",
}  # fmt: skip
_NEVER_READ = (
    *UNSEEN, "iframe", "noembed", "noframes", "title", "select", "datalist", "textarea",
    "audio", "video", "canvas", "rp",
)  # fmt: skip
_ONLY_TEXT = ("span", "tbody", "thead", "label", "small", "time", "var")  # the commonest
_TABLE_ORDER = {"caption": 0, "thead": 1, "tbody": 2, "tfoot": 3}
_TEXT, _COMMENT = (node.tag_id for node in LexborHTMLParser("<p>x<!---->").css("p")[0].iter(True))

_Open: TypeAlias = Box | Span | str
"""What to end when an element's children have been read, or a text, often empty, to add then."""
_END_OF_BLOCK = "\n"
_Opener: TypeAlias = Callable[["Reader", LexborNode, str, Attributes], _Open | None]
"""Called with what an element acts as. It returns None if the children are not to be read."""


class Reader(Builder):
    """`dropped` holds the `mem_id` of elements to leave out, and `is_menu` picks more."""

    def __init__(
        self,
        body: LexborNode,
        dropped: set[int],
        hidden: bool = False,
        buttons: bool = False,
        is_menu: Callable[[LexborNode, names.Named], bool] | None = None,
    ) -> None:
        super().__init__(body)
        self.has_passed_menus = False
        self._dropped = dropped
        self._is_menu = is_menu
        self._reads_hidden = hidden
        self._reads_buttons = buttons
        # By `mem_id`: what is dropped, and the panels of tabs, each with its label.
        self._singled_out: dict[int, LexborNode | None] = dict.fromkeys(dropped)
        self._folded: set[str | int] = set()  # what a button unfolds, by `id` or `mem_id`

    def read(self, roots: Iterable[LexborNode]) -> Layout:
        """Each root is read even if it is hidden."""
        for root in roots:
            self._folded.add(root.mem_id)
            if (opened := self._open(root)) is not None:
                self._read_children(root, opened)
            self.end_block()
        return self.finish()

    def _read_children(self, parent: LexborNode, opened: _Open | None) -> None:
        """And then end `opened`. Most of the time that a page takes is spent in this loop."""
        above: list[tuple[LexborNode | None, _Open | None]] = [(None, opened)]
        node = parent.first_child
        parts, singled_out, text_id, usual_for = self.parts, self._singled_out, _TEXT, _USUAL.get
        by_class, is_untelling = looks.by_class, looks.TELLING_ATTRIBUTES.isdisjoint
        while above:
            while node is not None:
                tag_id, following = node.tag_id, node.next
                if tag_id == text_id:
                    text = node.text_content or ""
                    if parts or not text.isspace():
                        parts.append(text)
                elif (usual := usual_for(tag_id)) is not None or tag_id not in _SKIPPED:
                    attributes = node.attributes
                    if attributes:
                        classes = attributes.get("class")
                        has_more = not classes or len(attributes) > 1
                        if (classes and by_class(classes)) or (
                            has_more and not is_untelling(attributes)
                        ):
                            usual = None
                    if usual is None or (singled_out and node.mem_id in singled_out):
                        opened = self._open(node, attributes)
                    else:
                        opener, tag = usual
                        opened = "" if opener is None else opener(self, node, tag, attributes)
                    if opened is not None:
                        if following is not None or opened:
                            above.append((following, opened))
                        following = node.first_child
                node = following
            node, opened = above.pop()
            if isinstance(opened, Span):
                self.close_span(opened)
            elif isinstance(opened, Box):
                self.close_box(opened)
            elif opened == _END_OF_BLOCK:
                self.end_block()
            elif opened:
                parts.append(opened)

    def _open(self, node: LexborNode, attributes: Attributes | None = None) -> _Open | None:
        """For any element. The loop does without this for those that their tag says all of."""
        tag, attributes = node.tag or "", node.attributes if attributes is None else attributes
        if self._singled_out and node.mem_id in self._singled_out:
            if label := self._singled_out[node.mem_id]:
                return self._read_panel(node, label)
            if tag in BLOCKS and (box := self.open_box(node, tag, {})):
                self.close_box(box)  # which leaves an empty cell or item in its place
            return None
        if tag in formulas.TAGS and tag != "img" and self._add_formula(node):
            return None
        look = looks.acts_as(node, tag, attributes) if attributes else tag
        opener = (_BY_TAG if look == tag else _OPENERS).get(look, Reader._open_inline)
        return opener(self, node, look, attributes)

    def _open_by_tag(self, node: LexborNode, attributes: Attributes) -> _Open | None:
        tag = node.tag or ""
        return _BY_TAG.get(tag, Reader._open_inline)(self, node, tag, attributes)

    def _skip(self, node: LexborNode, tag: str, attributes: Attributes) -> None:
        pass

    # What is shown only at times

    def _open_hidden(self, node: LexborNode, _: str, attributes: Attributes) -> _Open | None:
        is_unfolded = node.mem_id in self._folded or attributes.get("id") in self._folded
        if self._reads_hidden or is_unfolded or attributes.get("role") == "tabpanel":
            return self._open_by_tag(node, attributes)
        return None

    def _open_dialog(self, node: LexborNode, tag: str, attributes: Attributes) -> _Open | None:
        is_shown = "open" in attributes or self._reads_hidden or node.mem_id in self._folded
        return self._open_container(node, tag, attributes) if is_shown else None

    def _open_noscript(self, node: LexborNode, tag: str, attributes: Attributes) -> _Open | None:
        is_shown = self._reads_hidden or node.mem_id in self._folded
        return "" if is_shown or images.is_only_copy(node) else None

    def _open_tabs(self, node: LexborNode, _: str, attributes: Attributes) -> _Open | None:
        """Each label is moved from the row to the top of its panel."""
        for panel, label in tabs.labels_by_panel(node).items():
            self._singled_out.setdefault(panel, label)
            self._singled_out[label.mem_id] = None
        return self._open_by_tag(node, attributes)

    def _read_panel(self, node: LexborNode, label: LexborNode) -> _Open | None:
        attributes = node.attributes
        if (panel := self.open_box(node, "panel", {})) is None:
            return self._open_by_tag(node, attributes)
        if label.mem_id not in self._dropped:
            self._read_children(label, self._open_box(label, looks.LABEL, {}))
        if (opened := self._open_by_tag(node, attributes)) is not None:
            self._read_children(node, opened)
        self.close_box(panel)
        return None

    def _open_button(self, node: LexborNode, tag: str, attributes: Attributes) -> _Open | None:
        """One that unfolds something, as in an accordion, is its title."""
        self._folded.update(unfolded := tabs.unfolded_by(node, attributes))
        is_in_sentence = self.parts and is_followed_by_words(node)
        is_wanted = self._reads_buttons or node.mem_id in self._folded
        if unfolded or is_in_sentence or is_wanted or self.box.kind in HEADING_TAGS:
            self.parts.append(" ")
            return " "
        return None

    # Boxes

    def _open_box(self, node: LexborNode, kind: str, attributes: Attributes) -> _Open:
        return self.open_box(node, kind, attributes) or _END_OF_BLOCK

    def _open_container(self, node: LexborNode, tag: str, attributes: Attributes) -> _Open | None:
        named = names.of(tag, attributes)
        if named and self._is_menu and self.box.depth < MAX_DEPTH and self._is_menu(node, named):
            self.end_block()
            self.has_passed_menus = True
            return None
        if (box := self.open_box(node, tag, attributes)) is None:
            return _END_OF_BLOCK
        box.named = named
        return box

    def _open_cell(self, node: LexborNode, tag: str, attributes: Attributes) -> _Open | None:
        opened = self._open_container(node, tag, attributes)
        if opened and not self._dropped and (name := looks.name_of_icon(node)):
            self.parts.append(name)
        return opened

    def _open_table(self, node: LexborNode, tag: str, attributes: Attributes) -> _Open | None:
        if found := code.beside_numbers(node):
            self.add_box(node, "p", found.title)
            if found.listing.mem_id not in self._dropped:
                self._add_listing(found.listing, tag, attributes)
            return None
        box = self._open_container(node, tag, attributes)
        parts = [part for part in node.iter() if part.tag in _TABLE_ORDER]
        places = [_TABLE_ORDER[part.tag or ""] for part in parts]
        if places == sorted(places) or not isinstance(box, Box):
            return box
        # A browser shows the head first and the foot last, wherever they are written.
        for part in sorted(parts, key=lambda part: _TABLE_ORDER[part.tag or ""]):
            if (opened := self._open(part)) is not None:
                self._read_children(part, opened)
        self.close_box(box)
        return None

    def _add_listing(self, node: LexborNode, _: str, attributes: Attributes) -> None:
        self.add_box(node, "pre", code.text(node, self._dropped))

    def _add_rule(self, node: LexborNode, tag: str, attributes: Attributes) -> None:
        self.add_box(node, tag, "")

    # What stands in a line

    def _open_inline(self, node: LexborNode, tag: str, attributes: Attributes) -> _Open:
        return ""

    def _open_apart(self, node: LexborNode, _: str, attributes: Attributes) -> _Open | None:
        self.parts.append(" ")
        opened = self._open_by_tag(node, attributes)
        return " " if opened == "" else opened

    def _open_span(self, node: LexborNode, tag: str, attributes: Attributes) -> _Open:
        if tag == "a" and "href" not in attributes:
            return ""
        return self.open_span(node, _SPANS[tag], attributes) or ""

    def _add_break(self, node: LexborNode, tag: str, attributes: Attributes) -> None:
        self.parts.append(LINE_BREAK)

    def _add_image(self, node: LexborNode, tag: str, attributes: Attributes) -> None:
        if not (formulas.may_be_drawn(attributes) and self._add_formula(node)):
            self.add_span(node, "image", "")

    def _open_formula(self, node: LexborNode, _: str, attributes: Attributes) -> _Open | None:
        if self._add_formula(node):
            return None
        is_hidden = looks.is_hidden(attributes) and not self._reads_hidden
        return None if is_hidden else self._open_by_tag(node, attributes)

    def _add_formula(self, node: LexborNode) -> bool:
        if (formula := formulas.read(node)) is None:
            return False
        if formula.is_display:
            self.add_box(node, "formula", formulas.written(formula))
        elif formula.tex:
            self.add_span(node, "verbatim", formulas.written(formula))
        return True

    def _add_tick(self, node: LexborNode, tag: str, attributes: Attributes) -> None:
        """A checkbox that begins an item of a list makes it a task."""
        item = self.box.parent if self.box.kind == "p" else self.box
        is_checkbox = (attributes.get("type") or "").lower() == "checkbox"
        if (
            is_checkbox
            and item
            and item.kind == "li"
            and len(self.parts) < 9
            and self.is_at_start(item)
        ):
            self.add_span(node, "verbatim", "[x] " if "checked" in attributes else "[ ] ")


_LOOKS: dict[str, _Opener] = {
    looks.HIDDEN: Reader._open_hidden,
    looks.FORMULA: Reader._open_formula,
    looks.TABS: Reader._open_tabs,
    looks.LABEL: Reader._open_box,
    looks.NOTE: Reader._open_box,
    looks.APART: Reader._open_apart,
    looks.REMARK: Reader._open_span,
}
_BY_TAG: dict[str, _Opener] = {
    **dict.fromkeys(BLOCKS, Reader._open_box),
    **dict.fromkeys(names.CONTAINERS & BLOCKS, Reader._open_container),
    **dict.fromkeys(_SPANS.keys() - _LOOKS.keys(), Reader._open_span),
    **dict.fromkeys(_NEVER_READ, Reader._skip),
    **dict.fromkeys(("pre", "xmp", "listing"), Reader._add_listing),
    "table": Reader._open_table,
    "td": Reader._open_cell,
    "dialog": Reader._open_dialog,
    "button": Reader._open_button,
    "noscript": Reader._open_noscript,
    "hr": Reader._add_rule,
    "br": Reader._add_break,
    "img": Reader._add_image,
    "input": Reader._add_tick,
}
_OPENERS = _BY_TAG | _LOOKS
_SKIPPED = {_COMMENT} | tag_ids(*set(_NEVER_READ) - formulas.TAGS)
# By the parser's number for each tag. Those with no opener only pass their text on.
_USUAL = {
    min(tag_ids(tag)): (_BY_TAG.get(tag), tag)
    for tag in {*_BY_TAG, *_ONLY_TEXT} - {*_NEVER_READ, "aside", "details"}
}
