"""Cutting a copy of a page down to its main content.

Nothing is picked for looking like an article. What is known not to be content is taken away, so
a page of an unforeseen shape keeps too much and not too little.
"""

import re
from enum import IntEnum
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from silkline.extract import names
from silkline.extract.names import Part
from silkline.extract.text import BLOCKS, HEADINGS, UNSEEN, tag_ids
from silkline.rules.recent import cached

# Every selector here is tried on every element, so each one costs time.
_MARKED = (
    "main,[role=main],[hidden],[aria-hidden],[style],[class*=hidden],"
    ".d-none,.sr-only,.screen-reader-text,.linenos"
)
_HIDING_CLASSES = {
    "hidden", "is-hidden", "visually-hidden", "visuallyhidden", "d-none", "sr-only",
    "screen-reader-text", "linenos",
}  # fmt: skip
_HIDING_STYLE = re.compile(r"(?<![\w-])(display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
# A pilcrow or the like, a link emoji, a glyph of an icon font, or a link past the menus.
_PERMALINK = re.compile(r"[¶§#∞⚓🔗\u200b\ufe0f\ue000-\uf8ff]+|permalink|skip to .*", re.IGNORECASE)

_NEVER_READ = tag_ids(
    *UNSEEN, "iframe", "noembed", "noframes", "title", "select", "datalist", "textarea",
    "audio", "video", "canvas", "annotation", "rp",
)  # fmt: skip
_CONTAINERS = tag_ids(
    "div", "section", "nav", "aside", "header", "footer", "dialog", "search", "form", "ul", "ol",
    "menu", "table", "td",
)  # fmt: skip
_UNSHOWN = _NEVER_READ | tag_ids("button", "noscript")
_NOTED = _UNSHOWN | _CONTAINERS | tag_ids(*BLOCKS)
_JUDGED = _UNSHOWN | _CONTAINERS | HEADINGS
_BY_TAG = {
    "nav": Part.MENU,
    "header": Part.HEADER,
    "footer": Part.MARGIN,
    "aside": Part.MARGIN,
    "search": Part.MARGIN,
    "dialog": Part.POPUP,
}
_BY_ROLE = {
    **dict.fromkeys(("navigation", "menu", "menubar", "toolbar"), Part.MENU),
    **dict.fromkeys(("contentinfo", "complementary", "search"), Part.MARGIN),
    **dict.fromkeys(("dialog", "alertdialog"), Part.POPUP),
    "banner": Part.HEADER,
}
_FEW_WORDS = 200  # characters
_MAX_WRAPPERS = 16
_NEARBY = 6


class _Cut(IntEnum):
    """How much is taken away. A cut that leaves nothing gives way to the next milder one."""

    UNREADABLE = 0
    HIDDEN = 1
    MARGINS = 2
    MENUS = 3


class Pruned(NamedTuple):
    """What is left of a page."""

    root: LexborNode
    blocks: list[LexborNode]
    """Every block under the root, in order, to save a walk. Those removed have no parent."""


def main_content(tree: LexborHTMLParser) -> Pruned | None:
    """The content, in a copy of `tree` that the caller may change. None if it has no body."""
    pruned = None
    for cut in _Cut.MENUS, _Cut.MARGINS, _Cut.HIDDEN, _Cut.UNREADABLE:
        if (body := tree.clone().body) is None:  # a frameset
            return None
        page = _Page(body, cut)
        pruned = page.prune()
        if page.has_content():
            break
    return pruned


class _Page:
    """A copy of a page while it is pruned. `cut` says how much may go."""

    def __init__(self, body: LexborNode, cut: _Cut) -> None:
        self.cut = cut
        mains = _remove_hidden(body) if cut >= _Cut.HIDDEN else []
        self.has_main = bool(mains) and cut >= _Cut.MARGINS
        self.root = _common_ancestor(mains) if self.has_main else body
        self.title: LexborNode | None = None
        self.lost_menu_below_title = False

    def prune(self) -> Pruned:
        noted = [node for node in islice(self.root.traverse(), 1, None) if node.tag_id in _NOTED]
        if self.cut >= _Cut.HIDDEN:
            _blank_permalinks(self.root.css('a[href^="#"]'))
        suspects = self._survey([node for node in noted if node.tag_id in _JUDGED])
        if self.cut >= _Cut.MARGINS:
            self._remove(suspects)
        if self.cut is _Cut.MENUS and not self.has_main:
            self._remove_links_above_title()
        return Pruned(self.root, noted)

    def has_content(self) -> bool:
        """A title alone is not content if the list that it introduced was taken for a menu."""
        is_bereft = self.cut is _Cut.MENUS and self.lost_menu_below_title
        return _is_longer(self.root, _size(self.title) if is_bereft and self.title else 0)

    def _survey(self, nodes: list[LexborNode]) -> list[tuple[LexborNode, Part, bool]]:
        """Removes what is never read. Returns each suspect, and whether it is below the title."""
        suspects = []
        titles: list[LexborNode] = []
        for node in nodes:
            tag = node.tag_id
            if tag in _CONTAINERS:
                if part := _part(node):
                    suspects.append((node, part, bool(titles)))
            elif (parent := node.parent) is None:
                continue  # it went with something round it
            elif tag in HEADINGS:
                _blank_permalinks([each for each in node.iter() if each.tag == "a"])
                if node.tag == "h1" and not _is_logo(node):
                    titles.append(node)
            elif tag in _NEVER_READ or (self.cut >= _Cut.HIDDEN and parent.tag_id not in HEADINGS):
                node.decompose()  # a button in a heading is the heading, as in an accordion
        self.title = titles[0] if len(titles) == 1 else None
        return suspects

    def _remove(self, suspects: list[tuple[LexborNode, Part, bool]]) -> None:
        spared: set[int] = set()
        wrappers = 0
        for node, part, is_below_title in suspects:
            if node.parent is None or node.mem_id in spared:
                continue
            is_listing = part is Part.MENU and (is_below_title or self.title is None)
            if (is_listing and self.cut < _Cut.MENUS) or self._is_content(node, part):
                wrappers += 1
                if wrappers > _MAX_WRAPPERS:  # measuring at every level would be quadratic
                    spared.update(each.mem_id for each in node.traverse())
            else:
                self.lost_menu_below_title |= is_listing
                node.decompose()

    def _is_content(self, node: LexborNode, part: Part) -> bool:
        if node.mem_id in self._round_title:
            return True
        if part is Part.HEADER and (self.has_main or _is_in(node, "article", "section")):
            return True
        if node.tag == "footer" and _is_in(node, "blockquote", "figure"):
            return True
        if part is Part.POPUP:
            return False
        size = _size(node)
        is_declared = node.tag in _BY_TAG or node.attrs.get("role") in _BY_ROLE
        if part is Part.MENU and not is_declared:  # a restaurant has a menu too
            linked = _linked_size(node)
            is_prose = size - linked > max(linked, _FEW_WORDS)
            return is_prose or not node.css_first("a[href]")
        if node.css_first("h1,article,main") or (not is_declared and size > _FEW_WORDS):
            return size > self._whole_size / 2 and (
                self.title is None or size > self._whole_size * 0.9
            )
        return False

    def _remove_links_above_title(self) -> None:
        """A menu with no name is known by its place, and by being nothing but links."""
        node = self.title or self.root.css_first("h1,h2")
        menus = []
        while node is not None and node.mem_id != self.root.mem_id:
            above = node.prev
            while above is not None:
                if above.is_element_node and _is_link_list(above):
                    menus.append(above)
                above = above.prev
            node = node.parent
        if menus and _is_longer(self.root, 2 * sum(map(_size, menus))):
            for menu in menus:
                menu.decompose()

    @cached_property
    def _whole_size(self) -> int:
        return _size(self.root)

    @cached_property
    def _round_title(self) -> set[int]:
        return {node.mem_id for node in _lineage(self.title)}


def _remove_hidden(body: LexborNode) -> list[LexborNode]:
    """Returns the main elements that are left, which the same walk finds."""
    mains = []
    for node in body.css(_MARKED):
        tag, attributes = node.tag, node.attributes
        if node.parent is None or tag == "body":  # a script would have shown a hidden body
            continue
        if not _is_hidden(attributes):
            if tag == "main" or attributes.get("role") == "main":
                mains.append(node)
        elif tag == "a":
            _blank(node)
        else:
            node.decompose()
    return [main for main in mains[:_MAX_WRAPPERS] + mains[-1:] if _is_longer(main, 0)]


def _is_hidden(attributes: dict[str, str | None]) -> bool:
    if "hidden" in attributes:
        return attributes["hidden"] != "until-found"
    if "style" in attributes and _HIDING_STYLE.search(attributes["style"] or ""):
        return True
    return attributes.get("aria-hidden") == "true" or _hides(attributes.get("class") or "")


@cached(1 << 20)
def _hides(classes: str) -> bool:
    return not _HIDING_CLASSES.isdisjoint(classes.split()) and not names.is_shown_when_wide(classes)


def _blank_permalinks(links: list[LexborNode]) -> None:
    for link in links:
        label = link.text(deep=False)
        if not label and (child := link.first_child):
            label = child.text(deep=False)
        if label and _PERMALINK.fullmatch(label.strip()):
            _blank(link)


def _blank(link: LexborNode) -> None:
    """The link itself stays, as it may be a heading's anchor."""
    while child := link.first_child:
        child.decompose()


def _part(node: LexborNode) -> Part | None:
    attributes = node.attributes
    part = _kind(node.tag, attributes.get("role"), attributes.get("class"))
    if part is None and (name := attributes.get("id")) and (part := names.by_id(name)):
        return None if _is_named_after_heading(node, name) else part
    return part


@cached(2 << 20)
def _kind(tag: str | None, role: str | None, classes: str | None) -> Part | None:
    if tag == "aside" and names.is_note(f"{classes} {role}"):
        return None
    return _BY_ROLE.get(role or "") or _BY_TAG.get(tag or "") or names.by_class(classes or "")


def _is_named_after_heading(node: LexborNode, name: str) -> bool:
    for each in islice(node.traverse(), _NEARBY):
        if each.tag_id in HEADINGS:
            heading = " ".join(part.text(deep=False) for part in islice(each.traverse(), _NEARBY))
            is_section = node.tag == "section" or "sect" in (node.attrs.get("class") or "")
            return is_section and name.lower().split("-")[0] in heading.lower()
    return False


def _is_logo(heading: LexborNode) -> bool:
    """Whether an `h1` is a link to elsewhere, as a site's name is."""
    nearby = [*islice(heading.traverse(), 2), *filter(None, [heading.parent])]
    is_link = any(n.tag == "a" and (n.attrs.get("href") or "#")[0] != "#" for n in nearby)
    return is_link and not heading.text(deep=False).strip()


def _is_link_list(node: LexborNode) -> bool:
    return len(node.css("a[href]")) > 1 and _linked_size(node) > 0.7 * _size(node)


def _is_in(node: LexborNode, *tags: str) -> bool:
    return any(each.tag in tags for each in _lineage(node.parent, _NEARBY))


def _lineage(node: LexborNode | None, limit: int = -1) -> list[LexborNode]:
    found: list[LexborNode] = []
    while node is not None and len(found) != limit:
        found.append(node)
        node = node.parent
    return found


def _common_ancestor(nodes: list[LexborNode]) -> LexborNode:
    if nodes[0] is nodes[-1]:
        return nodes[0]
    round_last = {each.mem_id for each in _lineage(nodes[-1])}
    return next(each for each in _lineage(nodes[0]) if each.mem_id in round_last)


def _letters(text: str) -> int:
    return len(text) - sum(map(text.count, " \n\t\xa0"))


def _size(node: LexborNode) -> int:
    return _letters(node.text())


def _linked_size(node: LexborNode) -> int:
    # Links can nest, so only the start of each is read.
    parts = (part for link in node.css("a[href]") for part in islice(link.traverse(), _NEARBY))
    return _letters("".join(part.text(deep=False) for part in parts))


def _is_longer(node: LexborNode, size: int) -> bool:
    """`_size(node) > size`, reading no more than it must."""
    for each in node.traverse(include_text=True, skip_empty=True):
        size -= _letters(each.text_content or "")
        if size < 0:
            return True
    return False
