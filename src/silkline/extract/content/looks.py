"""How an element is shown, as far as its attributes tell without a style sheet."""

import re
from enum import Enum, auto

from silkline.extract.content import formulas
from silkline.extract.content.layout import Attributes
from silkline.rules.recent import cached


class Look(Enum):
    """What an element's classes make of it."""

    HIDDEN = auto()
    FORMULA = auto()
    TABS = auto()  # a row of labels, each for a panel
    NOTE = auto()  # a warning, a tip or the like, set apart from the text
    CODE = auto()  # a listing that is not in a <pre>
    APART = auto()  # an inline element that is styled to stand apart from its neighbours


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_BY_CLASS = {
    **dict.fromkeys(_set("block d-block flex d-flex grid inline-block inline-flex"), Look.APART),
    **dict.fromkeys(_set("tabbed-labels nav-tabs tabs"), Look.TABS),
    **dict.fromkeys(_set("syntaxhighlighter crayon-syntax urvanov-syntax-highlighter"), Look.CODE),
    **dict.fromkeys(
        _set(
            "admonition admonitionblock theme-admonition markdown-alert callout custom-block"
            " starlight-aside note tip warning caution important danger"
        ),
        Look.NOTE,
    ),
}
_HIDING = _set(
    "hidden is-hidden visually-hidden visuallyhidden d-none sr-only screen-reader-text"
    " screen-reader-only linenos mw-editsection"
)
_HIDING_STYLE = re.compile(r"(?<![\w-])(display\s*:\s*none|visibility\s*:\s*hidden)")
_SHOWN_WHEN_WIDE = re.compile(r"\b(sm|md|lg|xl)[:-](block|flex|grid|inline|table)")


@cached(1 << 20)
def by_class(classes: str) -> Look | None:
    names = classes.split()
    if not formulas.CLASSES.isdisjoint(names):
        return Look.FORMULA
    if not _HIDING.isdisjoint(names) and not _SHOWN_WHEN_WIDE.search(classes):
        return Look.HIDDEN
    return next((_BY_CLASS[name] for name in names if name in _BY_CLASS), None)


def is_hidden(attributes: Attributes) -> bool:
    """By anything but a class."""
    if "hidden" in attributes:
        return attributes["hidden"] != "until-found"
    style = (attributes.get("style") or "").lower()
    if ("none" in style or "hidden" in style) and _HIDING_STYLE.search(style):
        return True
    return attributes.get("aria-hidden") == "true"
