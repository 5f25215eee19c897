"""How plain text spells what a browser shows by position: raised, lowered and annotating text."""

import re

from selectolax.lexbor import LexborNode

from silkline.extract.content.layout import LINE_BREAK, Attributes
from silkline.extract.text import tidy

_ENCLOSING = {"annotation": ("(", ")"), "remark": (" (", ")"), "quotation": ("“", "”")}
SPELT = frozenset({"^", "_", *_ENCLOSING})
_ORDINAL = re.compile(r"st|nd|rd|th|e|er|re|ère|ème|es|o|a|os|as")
_ABBREVIATION = re.compile(r"(?:\bM|\bD|\b[Nn]|\bS|\bC|\b[IVX]{2,})$")
_NEEDS_NO_MARK = re.compile(r"[^\w+\-\u2212]*|\[.*\]|TM|SM|\(R\)|[ºª]")
_ONE_TERM = re.compile(r"[+\-\u2212]?(\d+([.,]\d+)?|[^\W\d]+)|\w*[+\-\u2212]|\(.*\)")
_LONGEST = 40  # characters; more is small print, not an exponent


def spell(kind: str, node: LexborNode, parts: list[str], start: int, is_link: bool) -> None:
    """Puts marks round the parts of a block from `start` on, which are all of `node`."""
    if not (text := tidy("".join(parts[start:]))):
        return
    if kind in _ENCLOSING:
        before, after = _ENCLOSING[kind]
    else:
        parent, following = node.parent, node.next
        is_link |= parent is not None and parent.tag == "a" and node.prev is None
        left = "".join(parts[max(start - 3, 0) : start])[-9:].replace(LINE_BREAK, " ")
        right = (following and following.text_content) or ""
        before, after = _shifted(text, kind, left, right, is_link)
    parts[start] = before + parts[start]
    parts.append(after)


def is_footnote_link(attributes: Attributes, text: str) -> bool:
    """One that only a style sheet raises."""
    is_named = "footnote-ref" in (attributes.get("class") or "")
    return (is_named or attributes.get("role") == "doc-noteref") and text.isalnum()


def is_replaced(struck: LexborNode, text: str) -> bool:
    """Whether its replacement follows at once, as a new price does an old one."""
    following = struck.next
    return (
        following is not None
        and (following.tag == "ins" or not text[-1:].isalpha())
        and (following.is_element_node or (following.text_content or " ")[0] not in " \n.,;:)")
    )


def _shifted(text: str, mark: str, before: str, after: str, is_link: bool) -> tuple[str, str]:
    """What goes round `text` to show that it is raised (`^`) or lowered (`_`)."""
    if _NEEDS_NO_MARK.fullmatch(text):
        return "", ""
    if is_link:  # a footnote's mark
        return "[", "]"
    if text.isdigit() and (after if mark == "^" else before[-1:]) in ("/", "\u2044"):  # a fraction
        return " " * before[-1:].isdigit(), ""
    if len(text) > _LONGEST:
        return " ", " "
    if not before.strip():
        return "", " "
    if mark == "^" and _is_suffix(text, before):
        return "", ""
    runs_on = after[:1].isalnum() and after[0].isdigit() == text[-1].isdigit()
    return (mark, "") if _ONE_TERM.fullmatch(text) and not runs_on else (f"{mark}(", ")")


def _is_suffix(text: str, before: str) -> bool:
    """As in 21st, XIXe and Mme. A lone letter after a number is taken for an exponent."""
    if before[-1].isdigit():
        return len(text) > 1 and bool(_ORDINAL.fullmatch(text))
    return text in ("e", "me", "lle", "r", "o", "ie", "te") and bool(_ABBREVIATION.search(before))
