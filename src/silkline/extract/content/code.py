"""Listings of code as highlighters publish them: their text without numbers, and their language."""

import re
from enum import Enum, auto
from itertools import islice, takewhile
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from silkline.extract.content import looks
from silkline.extract.nodes import after, ancestors
from silkline.extract.text import BLOCKS, UNSEEN, tag_ids, tidy
from silkline.rules.recent import cached


class _Piece(Enum):
    """What a class says of an element in a listing."""

    LINE = auto()
    NUMBERS = auto()
    OTHER = auto()  # a toolbar, or anything hidden


_LINE = re.compile(r"(code|token|cm|view|ec|giallo)?[-_]?line")
_NUMBERS = re.compile(
    r"(\w+-)?gutter|lnt?|(\w+-)*line-?(nos?|num|numbers?)(-rows|-wrapper)?"
    r"|hljs-ln-(n|numbers)|blob-num|(crayon|[\w-]+-highlighter)-nums"
)
_OTHER = re.compile(r"[\w-]*(toolbar|copy-?button|crayon-plain-wrap|highlighter-plain-wrap)")
_ONLY_NUMBERS = re.compile(r"[\d\s.:|]*")
_COUNTING = re.compile(r"\s*1(\s+2(\s+\d+)*)?\s*")
_LANGUAGE = re.compile(
    r"(?:^|\s)(?:language-|(?:mw-highlight-)?lang[-:]|highlight-(?:source-|text-)?|brush:\s*"
    r"|(?:hljs|sourceCode|highlight|syntaxhighlighter(?:\s+nogutter)?)\s+(?![\w-]*-))([\w+#-]{1,40})"
)
_NO_LANGUAGE = {"default", "none", "plaintext", "notranslate", "highlight", "highlighter", "hljs"}
_LANGUAGE_ATTRIBUTES = ("data-lang", "data-language", "data-code-language", "data-tagsearch-lang")
_OWN_LINES = tag_ids(*BLOCKS - {"br", "td", "th"})
_UNREAD = tag_ids(*UNSEEN, "button", "textarea")
_SHIFTS = dict.fromkeys(tag_ids("sup"), "^") | dict.fromkeys(tag_ids("sub"), "_")
(_BREAK,) = tag_ids("br")
# As Pygments, Rouge and Chroma mark their tokens; `ln` and `lnt` are line numbers.
_ONLY_COLOURED = re.compile(r'(?:[^<]++|<span(?: class="(?!lnt?")\w{1,3}")?>|</span>)*+')
_NO_WRAPPERS = ("body", "main", "article", "section")
_NEARBY = 8
_LEVELS = 9  # up to which a wrapper may name the language


def text(listing: LexborNode, dropped: set[int]) -> str:
    """Each line as it is shown, with its indentation. `dropped` has `mem_id`s to leave out."""
    if listing.tag == "pre" and not dropped and _ONLY_COLOURED.fullmatch(listing.inner_html or ""):
        shown = listing.text()
    else:
        shown = _walked(listing, dropped)
    shown = shown.replace("\xa0", " ").replace("\r\n", "\n").replace("\r", "\n")
    return shown.lstrip("\n").rstrip()


def _walked(listing: LexborNode, dropped: set[int]) -> str:
    parts = [""]
    above: list[tuple[LexborNode | None, bool]] = []
    node = listing.first_child
    in_markup = listing.tag != "pre"  # where space between the rows of a table is not shown
    line_ended = False
    while node is not None or above:
        if node is None:
            node, was_line = above.pop()
            line_ended |= was_line
            continue
        tag = node.tag_id
        if (words := "\n" if tag == _BREAK else node.text_content) is not None:
            if words and not (in_markup and _is_between_blocks(node, words)):
                if line_ended and words[0] != "\n" and parts[-1][-1:] not in ("", "\n"):
                    parts.append("\n")
                parts.append(words)
                line_ended = False
        elif tag not in _UNREAD and node.is_element_node and node.mem_id not in dropped:
            attributes = node.attributes
            piece = _piece(attributes.get("class") or "")
            if _is_styled_as_number(attributes.get("style") or ""):
                piece = _Piece.NUMBERS
            if not (piece is _Piece.OTHER or looks.is_hidden(attributes)) and not (
                piece is _Piece.NUMBERS and _holds_only_numbers(node)
            ):
                is_line = tag in _OWN_LINES or piece is _Piece.LINE
                if is_line and line_ended and node.first_child is None:
                    parts.append("\n")
                line_ended |= is_line
                if tag in _SHIFTS and parts[-1][-1:].isalnum():
                    parts.append(_SHIFTS[tag])
                above.append((node.next, is_line))
                node = node.first_child
                continue
        node = node.next
    return "".join(parts)


def _is_styled_as_number(style: str) -> bool:
    return "padding-right" in style or "user-select" in style


def _is_between_blocks(node: LexborNode, words: str) -> bool:
    if "\n" not in words or words.strip(" \t\r\n") or node.tag_id == _BREAK:
        return False
    parent = node.parent
    return parent is not None and parent.tag in ("table", "tbody", "tr", "td", "div")


@cached(1 << 20)
def _piece(classes: str) -> _Piece | None:
    names = classes.split()
    if any(map(_NUMBERS.fullmatch, names)):
        return _Piece.NUMBERS
    if any(map(_OTHER.fullmatch, names)) or looks.by_class(classes) in (looks.HIDDEN, looks.SPOKEN):
        return _Piece.OTHER
    return _Piece.LINE if names and _LINE.fullmatch(names[0]) else None


def _holds_only_numbers(node: LexborNode) -> bool:
    """A class such as `line-numbers` may also be on a whole listing, to ask for them."""
    start = islice(node.traverse(include_text=True), 8 * _NEARBY)
    return all(_ONLY_NUMBERS.fullmatch(each.text_content or "") for each in start)


class Numbered(NamedTuple):
    """A listing in a table, and the name of its file, if a row above it has that."""

    listing: LexborNode
    title: str


def beside_numbers(table: LexborNode) -> Numbered | None:
    """If a table is only there to put line numbers beside a listing."""
    first = next((each for each in islice(table.traverse(), _NEARBY) if each.tag == "td"), None)
    if first is None or (row := first.parent) is None or not _holds_only_numbers(first):
        return None
    cells = [each for each in islice(row.iter(), _NEARBY) if each.tag == "td"]
    is_named = _piece(first.attrs.get("class") or "") is _Piece.NUMBERS
    if len(cells) != 2:
        return None
    if (below := next(after(row), None)) is not None:  # a row for each line
        numbers = [each.text().strip() for each in (first, below.css_first("td")) if each]
        is_counting = not any(numbers) or numbers == ["1", "2"]
        return Numbered(table, "") if is_named and is_counting else None
    listing, numbers_in = cells[1].css_first("pre"), first.css_first("pre")
    if not is_named and not (listing and numbers_in and _is_gutter(numbers_in)):
        return None
    if not first.text().strip() or (
        listing and len(cells[1].text().split()) > len(listing.text().split()) + _NEARBY
    ):
        return None  # a margin with no numbers, or more than a listing beside them
    head = table.css_first("caption,th")
    return Numbered(listing or cells[1], tidy(head.text()) if head else "")


def _is_gutter(numbers: LexborNode) -> bool:
    return bool(numbers.css_first(".lnt") or _COUNTING.fullmatch(numbers.text()))


def language(listing: LexborNode, known: dict[int, str | None]) -> str:
    """As the listing names it, or the element in it, or one round it. Empty if none does.

    `known` keeps what each element says, as one may be round very many listings.
    """
    nodes = [each for each in islice(listing.traverse(), _NEARBY) if each.tag == "code"][:1]
    nodes += takewhile(
        lambda each: each.tag not in _NO_WRAPPERS, islice(ancestors(listing), _LEVELS)
    )
    for node in nodes:
        if node.mem_id not in known:
            known[node.mem_id] = _stated(node)
        if (found := known[node.mem_id]) is not None:
            return found
    return ""


def _stated(node: LexborNode) -> str | None:
    attributes = node.attributes
    given = next(filter(None, map(attributes.get, _LANGUAGE_ATTRIBUTES)), None)
    given = given or (node.tag == "pre" and attributes.get("lang")) or None
    return _named(f"lang-{given}" if given else attributes.get("class") or "")


@cached(1 << 20)
def _named(classes: str) -> str | None:
    names = _LANGUAGE.findall(classes) or ["mermaid"] * ("mermaid" in classes.split())
    return next((name for name in names if name not in _NO_LANGUAGE), "" if names else None)
