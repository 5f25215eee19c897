"""Puts a layout together, as it is told of each box, span and text in the order of the page."""

import re

from selectolax.lexbor import LexborNode

from silkline.extract.content import inline
from silkline.extract.content.layout import LINE_BREAK, Attributes, Block, Box, Layout, Span
from silkline.extract.nodes import is_followed_by_words
from silkline.extract.text import HEADING_TAGS

MAX_DEPTH = 100  # of boxes; deeper elements only end a block
_MAX_SHIFTS = 6  # of raised and lowered text, one inside another
# A pilcrow or the like, a link emoji, or a glyph of an icon font.
_PERMALINK = re.compile(r"(?i)[¶§#∞⚓🔗↩\u200b\ufe0e\ufe0f\ue000-\uf8ff]+|permalink")
_PAST_MENUS = re.compile("(?i)(skip|jump) to ")
_INVISIBLE = " \u200b\u200c\u200d\u2060\ufeff"


class Builder:
    """`box` is the innermost that is open. Text is appended to `parts`, which is never replaced."""

    def __init__(self, body: LexborNode) -> None:
        self.box = Box(body, "body", {})
        self.parts: list[str] = []
        self._boxes = [self.box]
        self._blocks: list[Block] = []
        self._spans: list[Span] = []
        self._open_spans: list[Span] = []

    def finish(self) -> Layout:
        self.box.end = len(self._blocks)
        return Layout(self._boxes, self._blocks)

    def is_at_start(self, box: Box) -> bool:
        """Whether nothing has been read in it."""
        return box.first == len(self._blocks) and all(map(str.isspace, filter(None, self.parts)))

    def end_block(self) -> None:
        if not (parts := self.parts):
            return
        text = (parts[0] if len(parts) == 1 else "".join(parts)).strip()
        if "  " in text or not text.isprintable():  # much quicker than to split every block
            text = " ".join(text.split())
            if "\0" in text:
                text = "\n".join(filter(None, map(str.strip, text.split(LINE_BREAK))))
            text = text if text.strip(_INVISIBLE) else ""
        if text or any(span.kind == "image" for span in self._spans):
            self._add_block(text, parts.copy(), self._spans)
        else:
            for span in self._open_spans:  # one that began in this block now begins the next
                if span.block == len(self._blocks):
                    span.start = 0
        parts.clear()
        self._spans = []

    def _add_block(self, text: str, parts: list[str], spans: list[Span]) -> None:
        block = Block(self.box, text, parts, spans)
        self.box.children.append(block)
        self._blocks.append(block)

    def open_box(self, node: LexborNode, kind: str, attributes: Attributes) -> Box | None:
        """None if it is too deep to be one."""
        if self.parts:
            self.end_block()
        outer = self.box
        if outer.depth >= MAX_DEPTH:
            return None
        self.box = box = Box(node, kind, attributes, outer, outer.depth + 1, len(self._blocks))
        outer.children.append(box)
        self._boxes.append(box)
        return box

    def close_box(self, box: Box) -> None:
        if self.parts:
            self.end_block()
        box.end = len(self._blocks)
        self.box = outer = box.parent or box
        # An empty cell keeps its column, and an empty item its number.
        if not box.children and outer.kind not in ("tr", "ol"):
            outer.children.pop()
            self._boxes.pop()

    def add_box(self, node: LexborNode, kind: str, text: str) -> None:
        """One that holds `text`, as it is, and no more."""
        if not text and kind != "hr":
            self.end_block()
            return
        box = self.open_box(node, kind, node.attributes)
        self._add_block(text, [text], [])
        if box:
            self.close_box(box)

    def add_span(self, node: LexborNode, kind: str, text: str) -> None:
        at = len(self.parts)
        self._spans.append(Span(node, kind, {}, at, at + 1))
        self.parts.append(text)

    def open_span(self, node: LexborNode, kind: str, attributes: Attributes) -> Span | None:
        """None inside one of its kind, as italics in italics would read as bold."""
        for outer in self._open_spans:
            if outer.kind == kind and (
                kind not in ("^", "_") or len(self._open_spans) > _MAX_SHIFTS
            ):
                return None
        parts, spans = self.parts, self._spans
        if kind == "link" and spans and spans[-1].end == len(parts) and spans[-1].kind == kind:
            parts.append(" ")  # two that touch are set apart by a style sheet
        span = Span(node, kind, attributes, len(parts), 0, len(self._blocks))
        self._open_spans.append(span)
        if kind in inline.SPELT:
            parts.append("")  # for the mark before it
        return span

    def close_span(self, span: Span) -> None:
        kind, node, start, parts = span.kind, span.node, span.start, self.parts
        self._open_spans.pop()
        if span.block != len(self._blocks):
            self._spread(span)
            span.start = start = 0
        if start == len(parts):
            return
        if kind in inline.SPELT:
            is_link = any(each.kind == "link" and each.start >= start for each in self._spans[-3:])
            inline.spell(kind, node, parts, start, is_link)
        elif kind == "link" and self._is_permalink(span, start):
            del parts[start:]
            while self._spans and self._spans[-1].start >= start:
                self._spans.pop()
        else:
            span.end = len(parts)
            is_a_plain_link = kind == "link" and span.end == start + 1
            if is_a_plain_link and inline.is_footnote_link(span.attributes, parts[start]):
                parts[start] = f"[{parts[start]}]"
            self._spans.append(span)
            if kind == "struck" and inline.is_replaced(node, parts[-1]):
                parts.append(" ")

    def _spread(self, span: Span) -> None:
        """Over the whole blocks that it is round, as a link may be round a card."""
        start, span.is_spread = span.start, True
        for block in self._blocks[span.block :] if span.kind not in inline.SPELT else ():
            if start < len(block.parts):
                block.spans.append(span.over(start, len(block.parts)))
            start = 0

    def _is_permalink(self, link: Span, start: int) -> bool:
        is_local = (link.attributes["href"] or "")[:1] == "#"
        if not (is_local or self.box.kind in HEADING_TAGS):
            return False
        text = "".join(self.parts[start:]).strip()
        if not _PERMALINK.fullmatch(text):
            return is_local and bool(_PAST_MENUS.match(text))
        is_in_sentence = start and is_followed_by_words(link.node)
        return not is_in_sentence
