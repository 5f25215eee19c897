"""The pieces of a layout that are scored, the boxes round them, and where the text's body is."""

from collections import Counter
from collections.abc import Callable
from itertools import accumulate
from math import exp
from typing import Any, TypeAlias

from msgspec import Struct

from silkline.extract.content.layout import Block, Box, Layout
from silkline.extract.text import HEADING_TAGS

PARAGRAPH = 80  # characters outside links that make a block prose
WHOLES = frozenset({"table", "ul", "ol", "dl", "blockquote", "note"})
WITHIN_TEXT = WHOLES | {"p", "li", "dt", "dd", "tr", "td", "th"}
_LEVELS_IN_WHOLE = 4
_FEWEST_CARDS = 3
_NEARLY_ALL = 0.9  # of the text, round which a box's name says nothing of any piece
_UNSET: Any = None


# What names may say of a text: see `names.ABOUT`, `names.WANTED` and `names.FACTS`.
ABOUT, WANTED, FACT = 1, 2, 4
Naming: TypeAlias = tuple[float, int]
"""How much a box's tag and names speak for its text, and which of those they say."""


class Region(Struct, eq=False):
    """A box that has text, with those that it only wraps. It has the pieces `first` to `end`."""

    box: Box
    parent: "Region | None"
    first: int
    # What its own names say for it, and what those of all the boxes round it do.
    name: float = 0
    names: float = 0
    worst_name: float = 0
    best_name: float = 0
    says: int = 0
    """What the names in its branch say."""
    end: int = 0
    size: int = 0
    branch: "Region" = _UNSET
    """The outermost region round this one that does not hold the body, or else this one."""
    worst_in_branch: float = 0
    card: "Region" = _UNSET
    """The nearest that is one of several alike, such as teasers or posts, or else the whole."""
    cards: int = 0

    def holds(self, other: "Region") -> bool:
        return self.first <= other.first and other.end <= self.end

    def group(self) -> "Region":
        """The smallest region that has several pieces."""
        return self if self.end - self.first > 1 or not self.parent else self.parent

    def lineage(self) -> list["Region"]:
        found = [self]
        while parent := found[-1].parent:
            found.append(parent)
        return found


class Piece(Struct, eq=False):
    """What is kept or dropped as one: a block, or a table, a list or a quotation."""

    blocks: list[Block]
    box: Box
    region: Region
    size: int
    links: int  # characters
    prose: int


class Regions:
    """The blocks of a layout that are still kept, as pieces in nested regions."""

    def __init__(self, layout: Layout, weigh: Callable[[Box], Naming]) -> None:
        self.all: list[Region] = []
        self.pieces: list[Piece] = []
        self._blocks = layout.blocks
        self._weigh = weigh
        self._size_to = [0, *accumulate([len(each.text) * each.is_kept for each in layout.blocks])]
        self.whole = self._add_region(layout.boxes[0], None)
        # Each is the sum over the pieces before that one.
        self.links_to = [0, *accumulate([piece.links for piece in self.pieces])]
        self.prose_to = [0, *accumulate([piece.prose for piece in self.pieces])]
        self.body, self.body_weight = self._body()
        self._relate()

    def __del__(self) -> None:
        """Regions refer to themselves, and would keep the parsed page until a collection."""
        for region in self.all:
            region.card = region.branch = _UNSET

    def _add_region(self, box: Box, parent: Region | None) -> Region:
        size_to = self._size_to
        size = size_to[box.end] - size_to[box.first]
        region = Region(box, parent, len(self.pieces))
        self.all.append(region)
        if parent:
            region.names = parent.names
            region.worst_name, region.best_name = parent.worst_name, parent.best_name
        while True:
            if size < _NEARLY_ALL * size_to[-1]:
                self._name(region, box)
            if box.kind in WHOLES and self._is_whole(box):
                blocks = self._blocks[box.first : box.end]
                self._add_piece(
                    [each for each in blocks if each.is_kept and each.text], box, region
                )
                break
            children = [
                child
                for child in box.children
                if (
                    size_to[child.end] > size_to[child.first]
                    if isinstance(child, Box)
                    else child.is_kept and child.text
                )
            ]
            if len(children) == 1 and isinstance(children[0], Box):
                box = children[0]
                continue
            for child in children:
                if isinstance(child, Box):
                    self._add_region(child, region)
                else:
                    self._add_piece([child], box, region)
            break
        region.end, region.size = len(self.pieces), size
        return region

    def _name(self, region: Region, box: Box) -> None:
        weight, says = self._weigh(box)
        region.name += weight
        region.names += weight
        if weight < region.worst_name:
            region.worst_name = weight
        elif weight > region.best_name:
            region.best_name = weight
        region.says |= says

    def _is_whole(self, box: Box) -> bool:
        """Unless it only lays out other things."""
        deepest = box.depth + _LEVELS_IN_WHOLE
        for block in self._blocks[box.first : box.end]:
            if block.box.depth > deepest or block.box.kind in HEADING_TAGS:
                return False
        return True

    def _add_piece(self, blocks: list[Block], box: Box, region: Region) -> None:
        size = links = prose = 0
        for block in blocks:
            length, linked = len(block.text), block.linked() if block.spans else 0
            size += length
            links += linked
            prose += length - linked if length - linked >= PARAGRAPH else 0
        self.pieces.append(Piece(blocks, box, region, size, links, prose))

    def _body(self) -> tuple[Region, float]:
        """The region with the most prose of its own, counting less what has a bad name."""
        weights: dict[Region, float] = {}
        for piece in self.pieces:
            if piece.prose:
                weight = piece.prose / (1 + exp(min(-1 - piece.region.names, 9)))
                holder = piece.region.group()
                while holder.parent and holder.box.kind in WITHIN_TEXT:
                    holder = holder.parent
                weights[holder] = weights.get(holder, 0) + weight
                outer = holder.parent or holder
                weights[outer] = weights.get(outer, 0) + weight / 2
        body = max(weights, key=weights.__getitem__, default=self.whole)
        return body, weights.get(body, 0)

    def _relate(self) -> None:
        round_body = set(self.body.lineage())
        styles = {
            region: (
                region.parent,
                region.box.kind,
                (region.box.attributes.get("class") or "")[:12],
            )
            for region in self.all
            if region.end - region.first > 1
        }
        alike = Counter(styles.values())
        for region in self.all:
            if (parent := region.parent) is None:
                region.branch = region.card = region
                continue
            if region in round_body:
                region.branch, region.says = region, 0
            else:
                region.branch = region if parent in round_body else parent.branch
                region.says |= parent.says
                worst = parent.worst_in_branch
                region.worst_in_branch = min(worst, region.name)
            if region in styles and (cards := alike[styles[region]]) >= _FEWEST_CARDS:
                region.card, region.cards = region, cards
            else:
                region.card, region.cards = parent.card, parent.cards

    def link_share(self, region: Region) -> float:
        return (self.links_to[region.end] - self.links_to[region.first]) / region.size
