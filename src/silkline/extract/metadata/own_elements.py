"""Which elements speak of the page itself, and not of a comment, a review or a teaser on it."""

import re
from collections import Counter
from functools import cached_property

from selectolax.lexbor import LexborHTMLParser, LexborNode

from silkline.extract.metadata import microdata
from silkline.extract.metadata.own_entities import is_page, is_work, letters
from silkline.extract.metadata.words import phrase
from silkline.extract.nodes import ancestors

MAX_CANDIDATES = 200  # of one selector, so that a page of very many costs no more
_MAX_NESTED = 4
_NEAR = 3  # levels above the headline
_ENTRIES = "article, .hentry, .h-entry, [itemscope]"
_ASIDES = frozenset({"aside", "nav", "blockquote", "figure"})
_ASIDE_NAME = re.compile(
    r"(?:^|\s)(?:widget|h-cite|(?!tag-|category-|has-|no-|with-)\S*?(?<![a-z])"
    r"(?:comment(?!ary)|kommentar|review|repl(?:y|ies)|testimonial|related|recommend|teaser"
    r"|sidebar|popular|trending|recent|latest|pagination))"
)


class OwnElements:
    """Judges an element by what it is in. An entry is an `<article>`, or is marked as such a work.

    What holds the page's headline is the page's. So is an entry that has no rival and is no teaser.
    """

    def __init__(self, tree: LexborHTMLParser, titles: list[str]) -> None:
        self._tree = tree
        self._titles = [letters(title) for title in titles]
        self._places: dict[int, tuple[LexborNode, ...] | None] = {}
        self._verdicts: dict[int, bool] = {}

    def among(self, nodes: list[LexborNode]) -> list[LexborNode]:
        return [node for node in nodes[:MAX_CANDIDATES] if self._is_own(node)]

    def is_in_entry(self, node: LexborNode) -> bool:
        return bool(self._entries_round(node.parent))

    def is_by_headline(self, node: LexborNode) -> bool:
        near = self._round_headline
        for _, each in zip(range(2 * _NEAR), ancestors(node), strict=False):
            if each.mem_id in near:
                return near[each.mem_id] <= _NEAR and each.tag not in ("body", "html")
        return False

    def _is_own(self, node: LexborNode) -> bool:
        entries = self._entries_round(node.parent)
        if entries is None:
            return False
        for entry in reversed(entries):
            if entry.mem_id in self._round_headline:
                break
            if not self._stands_alone(entry):
                return False
        return True

    def _stands_alone(self, entry: LexborNode) -> bool:
        if entry.mem_id not in self._verdicts:
            is_alone = self._entry_counts[self._level(entry)] == 1
            heading = entry.css_first("h1, h2, h3, h4") if is_alone else None
            self._verdicts[entry.mem_id] = is_alone and not (heading and _leads_away(heading))
        return self._verdicts[entry.mem_id]

    @cached_property
    def _entry_counts(self) -> Counter[tuple[int, ...]]:
        """How many entries are directly in each entry, or in none."""
        nodes = {node.mem_id: node for node in self._tree.css(_ENTRIES)}
        return Counter(
            self._level(node)
            for key, node in nodes.items()
            if (entries := self._entries_round(node)) and entries[-1].mem_id == key
        )

    def _level(self, entry: LexborNode) -> tuple[int, ...]:
        return tuple(each.mem_id for each in self._entries_round(entry.parent) or ())

    def _entries_round(self, node: LexborNode | None) -> tuple[LexborNode, ...] | None:
        """The entries that the node is in, outermost first; or None if it is in an aside."""
        entries: tuple[LexborNode, ...] | None = ()
        unknown = []
        for each in ancestors(node) if node else ():
            if each.mem_id in self._places:
                entries = self._places[each.mem_id]
                break
            unknown.append(each)
        for each in reversed(unknown):
            if entries is not None:
                entries = self._inside(each, entries)
            self._places[each.mem_id] = entries
        return entries

    def _inside(
        self, node: LexborNode, entries: tuple[LexborNode, ...]
    ) -> tuple[LexborNode, ...] | None:
        tag, attributes = node.tag, node.attributes
        if tag in ("html", "body"):
            return entries
        classes = attributes.get("class") or ""
        kinds = microdata.types(attributes.get("itemtype"))
        is_marked = not {"hentry", "h-entry"}.isdisjoint(classes.split())
        is_entry = tag == "article" or is_marked or any(map(is_work, kinds))
        if node.mem_id in self._round_headline:
            return (*entries[-_MAX_NESTED:], node) if is_entry else entries
        is_other_thing = kinds and not any(map(_may_hold_byline, kinds))
        if is_other_thing or tag in _ASIDES or (tag == "footer" and not entries):
            return None
        if _ASIDE_NAME.search(f"{attributes.get('id') or ''} {classes}"[:500].lower()):
            return None
        if is_entry:
            return (*entries, node) if len(entries) <= _MAX_NESTED else None
        return entries

    @cached_property
    def _round_headline(self) -> dict[int, int]:
        """The elements that hold the headline, each with its height above it."""
        headline = self._headline()
        return {node.mem_id: n for n, node in enumerate(ancestors(headline))} if headline else {}

    def _headline(self) -> LexborNode | None:
        """The heading that is most of the title, or else the only `<h1>`."""
        headings = self._tree.css("h1")
        best, longest = headings[0] if len(headings) == 1 else None, 0
        for candidates in (headings, self._tree.css("h2")):
            for heading in candidates[:MAX_CANDIDATES]:
                text = letters(phrase(heading))
                is_title = any(text in t and 3 * len(text) > len(t) for t in self._titles)
                if is_title and len(text) > longest:
                    best, longest = heading, len(text)
            if longest:
                break
        return best


def _may_hold_byline(kind: str) -> bool:
    return is_work(kind) or is_page(kind) or kind in ("Person", "Blog", "WebPageElement")


def _leads_away(heading: LexborNode) -> bool:
    parent = heading.parent
    link = parent if parent and parent.tag == "a" else heading.css_first("a[href]")
    return link is not None and not (link.attributes.get("href") or "#").startswith("#")
