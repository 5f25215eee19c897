"""Chooses the content of a page: which part is read, and which of its blocks are kept."""

from functools import partial
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from silkline.extract import text
from silkline.extract.content import furniture, kinds, looks, names, scorer, title, weighing
from silkline.extract.content.builder import MAX_DEPTH
from silkline.extract.content.choice import ALL, MAIN, Choice
from silkline.extract.content.kinds import Kind
from silkline.extract.content.layout import Box, Layout
from silkline.extract.content.reader import Reader
from silkline.extract.content.regions import PARAGRAPH
from silkline.extract.nodes import after, ancestors

_ENOUGH = 600  # characters, with which no more of a page is looked at
_LITTLE, _AN_ARTICLE = 300, 1000
_MAX_MAINS = 16
# With docsify's cover and Swagger UI's introduction, which stand before their <main>.
_OF_A_MANUAL = "main,[role=main],section.cover.show,div.information-container"


class Reading(NamedTuple):
    """A part of a page without its furniture, and the heading that is the page's title."""

    layout: Layout
    title: Box | None


def choose(tree: LexborHTMLParser, url: str, choice: Choice) -> Layout:
    dropped = {node.mem_id for selector in choice.drop for node in tree.css(selector)}
    body = body_of(tree)
    if choice.content != MAIN or _is_dropped(body, dropped):
        roots = [body] if not choice.is_selector else outermost(tree.css(choice.content))
        roots = [root for root in roots if not _is_dropped(root, dropped)]
        return Reader(body, dropped, buttons=choice.content == ALL).read(roots)
    kind = kinds.declared(tree, url)
    layout, heading = reading(tree, dropped, kind)
    if kind is not Kind.MANUAL:
        weighing.weigh(layout, heading, kind, scorer.shipped())
    return layout


def reading(tree: LexborHTMLParser, dropped: set[int], kind: Kind) -> Reading:
    """The least that holds the content: the main part, the visible page, or its hidden parts too.

    Many pages hide all that they say until a script runs, or say it only in a `<noscript>`.
    """
    body, declared = body_of(tree), text.title(tree) or ""

    is_manual = kind is Kind.MANUAL

    def read(roots: list[LexborNode], hidden: bool) -> Reading:
        is_main = roots[0] is not body
        for is_menu in partial(furniture.is_plainly_menu, is_main=is_main), None:
            reader = Reader(body, dropped, hidden, is_menu=is_menu)
            layout = reader.read(roots)
            heading = title.find(layout, declared)
            furniture.drop(layout, heading, is_main, kind)
            if not reader.has_passed_menus or layout.size() > _LITTLE:  # or they may be all it has
                break
        return Reading(layout, heading)

    marked = body.css(_OF_A_MANUAL if is_manual else "main,[role=main],h1")
    if is_manual and not any(each.tag == "main" or "role" in each.attrs for each in marked):
        marked = []
    if not kind & (Kind.THREAD | Kind.LISTING) and (article := _article(marked, dropped, declared)):
        found = read([article, *_continuations(article, dropped)], False)
        if _prose(found.layout) > _AN_ARTICLE:
            return found
    main = _main_part(marked, dropped, declared)
    found = read(main or [body], hidden=False)
    for hidden in (False, True) if main else (True,):
        size = found.layout.size()
        if size >= _ENOUGH or (size and is_manual):
            break
        other = read([body], hidden)
        if not size or _prose(other.layout) > max(_ENOUGH, 3 * size):
            found = other if other.layout.blocks else found
    return found


def body_of(tree: LexborHTMLParser) -> LexborNode:
    return tree.body or tree.create_node("body")  # a frameset has none


def _prose(layout: Layout) -> int:
    long = (block for block in layout.kept() if len(block.text) >= PARAGRAPH)
    unlinked = (len(block.text) - block.linked() for block in long)
    return sum(size for size in unlinked if size >= PARAGRAPH)


def _article(marked: list[LexborNode], dropped: set[int], declared: str) -> LexborNode | None:
    """The `<article>` that the page's own title is in."""
    for heading in [node for node in marked if node.tag == "h1"][:_MAX_MAINS]:
        if title.is_declared(heading.text(), declared):
            articles = [node for node in _lineage(heading) if node.tag == "article"]
            if articles and _is_shown(heading, dropped):
                return articles[-1]
    return None


def _continuations(article: LexborNode, dropped: set[int]) -> list[LexborNode]:
    """The answers or the footnotes that stand right beside it."""
    beside = islice(after(article), _MAX_MAINS)
    return [
        node
        for node in beside
        if (node.tag == "article" or names.has_footnotes(node.attributes))
        and _is_shown(node, dropped)
    ]


def _main_part(found: list[LexborNode], dropped: set[int], declared: str) -> list[LexborNode]:
    """What the page marks as main, unless it has left its own title out of that."""
    mains = [node for node in found if node.tag not in ("h1", "body")][:_MAX_MAINS]
    mains = [node for node in mains if _is_shown(node, dropped)]
    is_title_outside = (
        mains
        and found[0].tag == "h1"
        and not any(main.css_first("h1") for main in mains)
        and title.is_declared(found[0].text(), declared)
    )
    return [] if is_title_outside else outermost(mains)


def _is_shown(node: LexborNode, dropped: set[int]) -> bool:
    above = (each for each in _lineage(node) if each.tag not in ("body", "html"))
    return not any(each.mem_id in dropped or looks.is_hidden(each.attributes) for each in above)


def _is_dropped(node: LexborNode, dropped: set[int]) -> bool:
    return bool(dropped) and any(each.mem_id in dropped for each in _lineage(node))


def _lineage(node: LexborNode) -> list[LexborNode]:
    return list(islice(ancestors(node), MAX_DEPTH))


def outermost(nodes: list[LexborNode]) -> list[LexborNode]:
    """Those that are not inside another. They come in the order of the page."""
    if len(nodes) < 2:
        return nodes
    found, inside = [], set[int]()
    for node in nodes:
        if node.mem_id not in inside:
            found.append(node)
            inside = {each.mem_id for each in node.traverse()}
    return found
