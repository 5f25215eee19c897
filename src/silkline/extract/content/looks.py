"""How an element is shown, as far as its attributes tell without a style sheet.

The answer is what it acts as: another tag, or one of the names below.
"""

import re
from itertools import islice

from selectolax.lexbor import LexborNode

from silkline.extract.content import formulas
from silkline.extract.content.layout import Attributes
from silkline.extract.text import BLOCKS, tidy
from silkline.rules.recent import cached

HIDDEN = "hidden"
SPOKEN = "spoken"  # it is only for screen readers
FORMULA = "formula"
TABS = "tabs"  # a row of labels, each for a panel
LABEL = "tab label"
NOTE = "note"  # a warning, a tip or the like, set apart from the text
REMARK = "remark"  # a note in the margin, written inside a line
APART = "apart"  # an inline element that is styled to stand apart from its neighbours
TELLING_ATTRIBUTES = frozenset({"hidden", "style", "aria-hidden", "role"})


def _each(look: str, words: str) -> dict[str, str]:
    return dict.fromkeys(words.split(), look)


_UNSEEN_CLASSES = {
    **_each(HIDDEN, "hidden is-hidden d-none linenos mw-editsection viewcode-link viewcode-back"),
    **_each(SPOKEN, "visually-hidden visuallyhidden sr-only screen-reader-text screen-reader-only"),
}
_BY_CLASS = {
    **_each(APART, "block d-block flex d-flex grid inline-block inline-flex"),
    **_each(TABS, "tabbed-labels nav-tabs nav-pills tabs tab"),
    **_each(LABEL, "sd-tab-label tab-label"),
    **_each("pre", "syntaxhighlighter crayon-syntax urvanov-syntax-highlighter"),
    **_each(REMARK, "sidenote marginnote"),
    **_each("del", "line-through"),
    **_each(
        NOTE, "admonition admonitionblock theme-admonition markdown-alert callout custom-block"
    ),
    **_each(NOTE, "starlight-aside note tip warning caution important danger"),
}
_BY_ROLE = {
    **_each("td", "cell gridcell columnheader rowheader"),
    "row": "tr",
    "table": "table",
    "tablist": TABS,
}
_MAY_BE_NOTE = ("div", "aside", "details", "section")
_MORE_NOTES = re.compile(r"\b(alert|notice|info|question|abstract|success|failure|bug|example)\b")
_STYLE = re.compile(
    r"(?<![\w-])(display|visibility|vertical-align|text-decoration(?:-line)?|white-space)\s*:\s*"
    r"(none|hidden|super|sub|line-through|pre(?!-))"
)
_BY_STYLE = {"super": "sup", "sub": "sub", "line-through": "del", "pre": "pre"}
_SHOWN_WHEN_WIDE = re.compile(r"\b(sm|md|lg|xl)[:-](block|flex|grid|inline|table)")
_SIGNS = ("/", "+", "-", "\u2212", "\u2044")
_NEARBY = 6


def acts_as(node: LexborNode, tag: str, attributes: Attributes) -> str:
    """Its own tag, if nothing says otherwise."""
    classes = attributes.get("class") or ""
    look = by_class(classes) if classes else None
    if look == FORMULA:
        return look
    if is_hidden(attributes):
        return tag if _is_shown_for_spoken(node, attributes) else HIDDEN
    if look == SPOKEN:  # a fraction's bar is often drawn, and spelt only for screen readers
        return tag if node.text(deep=False).strip() in _SIGNS else HIDDEN
    look = _BY_ROLE.get(attributes.get("role") or "") or look or _by_style(attributes)
    if tag in ("aside", "details") and (_MORE_NOTES.search(classes) or _has_title(node)):
        look = look or NOTE
    return look if look and _may_act_as(node, tag, look) else tag


@cached(1 << 20)
def by_class(classes: str) -> str | None:
    names = classes.split()
    if not formulas.CLASSES.isdisjoint(names):
        return FORMULA
    if unseen := next(filter(None, map(_UNSEEN_CLASSES.get, names)), None):
        return None if _SHOWN_WHEN_WIDE.search(classes) else unseen
    return next(filter(None, map(_BY_CLASS.get, names)), None)


def is_hidden(attributes: Attributes) -> bool:
    """By anything but a class."""
    if "hidden" in attributes:
        return attributes["hidden"] != "until-found"
    if "style" in attributes and _by_style(attributes) == HIDDEN:
        return True
    return attributes.get("aria-hidden") == "true"


def _by_style(attributes: Attributes) -> str | None:
    return _of_style(style) if (style := attributes.get("style")) else None


@cached(1 << 20)
def _of_style(style: str) -> str | None:
    found = _STYLE.findall(style.lower())
    if ("display", "none") in found or ("visibility", "hidden") in found:
        return HIDDEN
    return next((_BY_STYLE[value] for _, value in found if value in _BY_STYLE), None)


def _may_act_as(node: LexborNode, tag: str, look: str) -> bool:
    if look == NOTE:
        return tag in _MAY_BE_NOTE
    if look == "pre":  # editors give every span `white-space: pre`
        return tag == "div" or (tag == "code" and "\n" in node.text(deep=False))
    if look in ("sup", "sub", "del", REMARK):
        return tag == "span"
    if look in ("table", "tr", "td"):
        return tag in ("div", "span")
    return look != APART or tag not in BLOCKS


def _has_title(aside: LexborNode) -> bool:
    """As a manual's sidebars have, which are part of its text."""
    first = next((child for child in islice(aside.iter(), _NEARBY) if child.is_element_node), None)
    return (
        first is not None
        and first.tag == "p"
        and first.attrs.get("class") in ("sidebar-title", "topic-title")
    )


def _is_shown_for_spoken(node: LexborNode, attributes: Attributes) -> bool:
    """A price is often there twice: once for the eye, and once for screen readers."""
    if node.tag != "span" or "hidden" in attributes or _by_style(attributes) == HIDDEN:
        return False
    beside = [each for each in (node.prev, node.next) if each is not None and each.is_element_node]
    is_spoken = any(by_class(each.attrs.get("class") or "") == SPOKEN for each in beside)
    return is_spoken and any(map(str.isdigit, node.text(deep=False)))


def name_of_icon(cell: LexborNode) -> str:
    """What the icon in a cell with no text stands for, as a tick does for "Yes"."""
    first = cell.first_child
    if first is None or (first.is_text_node and not first.is_empty_text_node):
        return ""
    name = ""
    for count, node in enumerate(cell.traverse(include_text=True, skip_empty=True)):
        is_title = (parent := node.parent) is not None and parent.tag == "title"
        if count > _NEARBY or (node.is_text_node and not is_title):
            return ""
        if node.tag in ("svg", "i", "span"):
            name = name or node.attrs.get("aria-label") or node.attrs.get("title") or ""
        name = name or node.text_content or ""
    return tidy(name)
