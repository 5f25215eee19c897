"""Finds the TeX that a page leaves among its words, for a script such as MathJax to draw."""

import re

from silkline.extract.content import formulas
from silkline.extract.content.layout import Block, Span

_DELIMITED = re.compile(
    r"(\\\([^\0]{1,500}?\\\)|\\\[[^\0]{1,500}?\\\]|\$\$[^$\0]{1,2000}\$\$|\$(?!\s)[^$\0]{1,500}(?<!\s)\$)"
)
_COMMAND = re.compile(r"\\[a-zA-Z]{2}")  # without one, the marks may be a price's or a regex's
_LONGEST = 10_000  # characters of a block


def marked(block: Block) -> Block:
    """A copy in which each formula is a part of its own, in a span that keeps it from escaping."""
    if len(block.text) > _LONGEST or not _COMMAND.search(block.text):
        return block
    exact = (span for span in block.spans if span.kind in ("code", "verbatim"))
    untouched = {at for span in exact for at in range(span.start, span.end)}
    parts: list[str] = []
    spans: list[Span] = []
    moved_to = []
    for at, part in enumerate(block.parts):
        moved_to.append(len(parts))
        for count, piece in enumerate([part] if at in untouched else _DELIMITED.split(part)):
            if count % 2 and _COMMAND.search(piece):
                spans.append(Span(block.box.node, "verbatim", {}, len(parts), len(parts) + 1))
                parts.append(_written(piece))
            else:
                parts.append(piece)
    moved_to.append(len(parts))
    spans += [span.over(moved_to[span.start], moved_to[span.end]) for span in block.spans]
    return Block(block.box, block.text, parts, spans)


def _written(delimited: str) -> str:
    is_display = delimited.startswith(("$$", "\\["))
    width = 1 if delimited[0] == "$" and not is_display else 2
    return formulas.written(formulas.Formula(delimited[width:-width].strip(), is_display))
