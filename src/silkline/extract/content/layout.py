"""A page as a person sees it: blocks of text in nested boxes, with nothing hidden among them."""

from typing import TypeAlias

from msgspec import Struct
from selectolax.lexbor import LexborNode

from silkline.extract.content.names import Named

Attributes: TypeAlias = dict[str, str | None]

# The parser leaves no NUL in a page's text, so no page can forge a mark that has one.
LINE_BREAK = "\0n"


class Box(Struct, eq=False):
    """An element that a browser gives lines of its own. It holds the blocks `first` to `end`.

    `kind` is its tag, unless its classes say more: a `note` or a `pre` may be any element.
    """

    node: LexborNode
    kind: str
    attributes: Attributes
    parent: "Box | None" = None
    depth: int = 0
    first: int = 0
    named: Named | None = None
    end: int = 0
    children: "list[Box | Block]" = []

    def holds(self, other: "Box") -> bool:
        return self.first <= other.first and other.end <= self.end and self.depth <= other.depth

    def lineage(self) -> list["Box"]:
        """This box, and each one round it."""
        found = [self]
        while parent := found[-1].parent:
            found.append(parent)
        return found


class Span(Struct, eq=False, gc=False):
    """An inline element, such as a link. It marks the parts `start` to `end` of a block."""

    node: LexborNode
    kind: str
    attributes: Attributes
    start: int
    end: int
    block: int = 0  # the one that it begins in
    is_spread: bool = False  # it is round several blocks, each of which has a copy

    def over(self, start: int, end: int) -> "Span":
        """A copy that marks other parts."""
        return Span(self.node, self.kind, self.attributes, start, end, self.block, self.is_spread)


class Block(Struct, eq=False):
    """A paragraph, or any run of text with no box in it. `text` is empty if it is only images.

    `parts` are its pieces as the page spells them. An inner span comes before an outer one.
    """

    box: Box
    text: str
    parts: list[str]
    spans: list[Span]
    is_kept: bool = True

    def linked(self) -> int:
        """How many of its characters are in links."""
        size = 0
        for span in self.spans:
            if span.kind == "link":
                size += len(" ".join("".join(self.parts[span.start : span.end]).split()))
        return min(size, len(self.text))


class Layout:
    """The boxes and the blocks, each in the order of the page. The first box holds all."""

    def __init__(self, boxes: list[Box], blocks: list[Block]) -> None:
        self.boxes = boxes
        self.blocks = blocks

    def __del__(self) -> None:
        """Boxes refer to each other, and would keep the parsed page until a collection."""
        for box in self.boxes:
            box.children.clear()

    def kept(self, box: Box | None = None) -> list[Block]:
        blocks = self.blocks[box.first : box.end] if box else self.blocks
        return [block for block in blocks if block.is_kept and block.text]

    def size(self) -> int:
        """The characters that are kept."""
        return sum(len(block.text) for block in self.kept())

    def drop(self, box: Box) -> None:
        for block in self.blocks[box.first : box.end]:
            block.is_kept = False

    def keep(self, box: Box) -> None:
        for block in self.blocks[box.first : box.end]:
            block.is_kept = True
