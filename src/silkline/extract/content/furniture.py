"""Drops what a page itself marks as not content: menus, headers, footers, sidebars and pop-ups."""

from functools import cached_property
from itertools import accumulate

from selectolax.lexbor import LexborNode

from silkline.extract.content.kinds import Kind
from silkline.extract.content.layout import Block, Box, Layout
from silkline.extract.content.names import Named, Part
from silkline.extract.text import HEADING_TAGS

_MENU_LINKS, _MENU_ENTRY = 4, 50  # the fewest links, and the most characters for each
_FEW_WORDS, _AN_ARTICLE = 200, 1000  # characters


def is_plainly_menu(node: LexborNode, named: Named, is_main: bool) -> bool:
    """Menus are most of many pages' elements, so those that leave no doubt are not even read."""
    if not named.is_sure or named.part is Part.COMMENTS or (is_main and named.part is Part.HEADER):
        return False
    if node.tag == "section" or (links := len(node.css("a"))) < _MENU_LINKS:
        return False
    is_mostly_links = len(node.text(strip=True)) < links * _MENU_ENTRY
    return is_mostly_links and not node.css_first("h1,main,article")


def drop(layout: Layout, title: Box | None, is_main: bool, kind: Kind) -> None:
    """`is_main` if the layout is only of what the page calls its main part.

    A page that is nothing but menus keeps those below its title, or else all that it has.
    """
    page = _Page(layout, title, is_main, kind)
    found = page.furniture()
    listings = [box for box, part in found if part is Part.MENU and page.is_below_title(box)]
    for box, _ in found:
        layout.drop(box)
    if title and not is_main:
        page.drop_links_above(title)
    if found and all(block.box is title for block in layout.kept()):
        for box in listings:
            layout.keep(box)
        for box, _ in () if layout.kept() else found:
            layout.keep(box)


class _Page:
    """A layout while its boxes are judged."""

    def __init__(self, layout: Layout, title: Box | None, is_main: bool, kind: Kind) -> None:
        self._kind = kind
        self._layout = layout
        self._title = title
        self._is_main = is_main

    def furniture(self) -> list[tuple[Box, Part]]:
        """The outermost boxes that are not content."""
        found, end = [], 0
        for box in self._layout.boxes:
            if (named := box.named) and box.end > end and not self._is_content(box, named):
                found.append((box, named.part))
                end = box.end
        return found

    def is_below_title(self, box: Box) -> bool:
        return self._title is None or box.first >= self._title.end

    def _is_content(self, box: Box, named: Named) -> bool:
        if self._title and box.holds(self._title):
            return True
        if _is_named_after_heading(box):
            return True
        if named.part is Part.HEADER and (self._is_main or _is_in(box, "article", "section")):
            return True
        if box.kind == "footer" and _is_in(box, "blockquote", "figure"):
            return True
        size, whole = self._size(box), self._sizes[-1]
        if named.part is Part.COMMENTS:  # in a thread, they are the content
            return not self._follows_an_article(box)
        if named.part is Part.POPUP:
            can_be_dismissed = box.node.css_first("button,form,input,a[href]") is not None
            return not named.is_sure and (not can_be_dismissed or size > max(whole / 2, _FEW_WORDS))
        is_declared = named.is_declared
        if not is_declared and (named.part is Part.MENU or not named.is_sure):
            linked = self._linked(box)
            if not named.is_sure:
                return linked < 0.6 * size
            return size - linked > max(linked, _FEW_WORDS) or not linked  # a restaurant's menu
        if size > max(whole / 2, _FEW_WORDS) and named.part is not Part.MENU:
            is_prose = not is_declared and self._linked(box) < size / 3
            return is_prose or self._title is None or size > whole * 0.9
        return False

    def _follows_an_article(self, box: Box) -> bool:
        if self._title is None or self._kind & (Kind.THREAD | Kind.MANUAL):
            return False
        between = self._sizes[box.first] - self._sizes[self._title.end]
        if Kind.ARTICLE in self._kind or _is_in(self._title, "article"):
            return between > _FEW_WORDS
        return between > max(_AN_ARTICLE, self._size(box) / 2)

    def drop_links_above(self, title: Box) -> None:
        """A menu with no name is known by its place, and by being nothing but links."""
        menus = [
            above
            for box in title.lineage()[1:]
            for above in box.children
            if isinstance(above, Box) and above.end <= title.first and self._is_link_list(above)
        ]
        if self._sizes[-1] > 2 * sum(map(self._size, menus)):
            for menu in menus:
                self._layout.drop(menu)

    def _is_link_list(self, box: Box) -> bool:
        blocks = self._layout.kept(box)
        links = sum(span.kind == "link" for block in blocks for span in block.spans)
        return links > 1 and self._linked(box) > 0.7 * self._size(box)

    @cached_property
    def _sizes(self) -> list[int]:
        return [0, *accumulate([len(block.text) for block in self._layout.blocks])]

    def _size(self, box: Box) -> int:
        return self._sizes[box.end] - self._sizes[box.first]

    def _linked(self, box: Box) -> int:
        return sum(block.linked() for block in self._layout.blocks[box.first : box.end])


def _is_named_after_heading(box: Box) -> bool:
    """As a manual's section on navigation has the id "navigation"."""
    if not (name := box.attributes.get("id")):
        return False
    if box.kind != "section" and "sect" not in (box.attributes.get("class") or ""):
        return False
    first: Box | Block = box
    while isinstance(first, Box) and first.children:
        first = first.children[0]
    if isinstance(first, Box) or first.box.kind not in HEADING_TAGS:
        return False
    return name.lower().split("-")[0] in first.text.lower()


def _is_in(box: Box, *kinds: str) -> bool:
    return any(each.kind in kinds for each in box.lineage()[1:7])
