"""What an element's class and id say about it, going by names that sites have in common."""

import re
from enum import Enum, auto
from typing import NamedTuple

from silkline.rules.recent import cached


class Part(Enum):
    """A part of a page that is usually not its content."""

    MENU = auto()
    HEADER = auto()
    MARGIN = auto()  # a footer, a sidebar, an advertisement
    POPUP = auto()
    COMMENTS = auto()


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_LOWER_WORD = re.compile("[a-z]+")  # quicker, and enough for most names
_MENU = _set(
    "navigation breadcrumb breadcrumbs pagination pager related share sharing social toolbar skip"
) | {
    f"{place}{menu}{form}"
    for place in ("", "top", "sub", "side", "main", "site")
    for menu in ("nav", "menu")
    for form in ("", "bar", "header", "footer", "links")
}
_MARGIN = _set("ads advert advertisement newsletter printfooter catlinks noprint") | {
    f"{place}sidebar{form}"
    for place in ("", "left", "right", "main", "sphinx")
    for form in ("", "s", "left", "right", "wrapper")
}
_CONSENT = _set("cookie cookies consent gdpr")
_NOTICE = _set("banner bar notice consent popup modal dialog law overlay notification")
_POPUP = _set("modal popup cookiebanner cookieconsent cookiebot onetrust")
_POPUP_WORDS = _POPUP | _CONSENT | _NOTICE | _set("sdk info cybot newsletter")
# "has-sidebar" and "tag-social" describe an element; they do not say what it is.
_DESCRIBING = _set("has with without no not is and open closed tag category type")
_PLACING = _set(
    "site page global main primary secondary top bottom left right side inner outer"
    " wrap wrapper container area bar links"
)
_COMMENTS = _set("comments commentlist kommentare commentaires comentarios disqus respond")
_ROUND_COMMENTS = _set("comment list section block holder thread post entry article user blog")
WANTED = _set(
    "footnote footnotes endnote endnotes sidenote bibliography references ingredients instructions"
)
"""Words for parts of a text that are often too short, or too full of links, to look like it."""
FACTS = _set("price stock availability specs specifications")
"""The same, of a product."""
ABOUT = "~about"
"""Stands for any word for what surrounds a text: comments, teasers, promotions, bylines."""
_ABOUT_THE_TEXT = _set(
    "comment comments commentlist respond disqus kommentare related recommended recommendations"
    " similar popular trending teaser teasers promo sponsored advert advertisement ads newsletter"
    " subscribe subscription signup cta sharing sharedaddy social byline bio tags breadcrumb"
    " breadcrumbs pagination copyright disclaimer feedback outbrain taboola"
)
NAMING_ATTRIBUTES = ("class", "id", "itemprop", "role", "data-testid")
CONTAINERS = frozenset({
    "div", "section", "nav", "aside", "header", "footer", "dialog", "search", "form", "ul", "ol",
    "menu", "table", "td",
})  # fmt: skip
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
_KNOWN = _MENU | _MARGIN | _POPUP | _CONSENT | _COMMENTS | _set("comment header masthead footer")
_NOTE = re.compile(r"note|admonition|callout|warning|caution|tip\b|topic|example", re.IGNORECASE)


class Named(NamedTuple):
    """What a name suggests. It is not sure if the name says more, as "share-price" does."""

    part: Part
    is_sure: bool
    is_declared: bool = False  # by a tag or a role


def of(tag: str, attributes: dict[str, str | None]) -> Named | None:
    """For one of `CONTAINERS`."""
    if tag in _BY_TAG or "role" in attributes:
        role = attributes.get("role") or ""
        is_note = tag == "aside" and _NOTE.search(f"{attributes.get('class')} {role}")
        if is_note or (tag == "footer" and has_footnotes(attributes)):
            return None
        if part := _BY_ROLE.get(role) or _BY_TAG.get(tag):
            return Named(part, True, True)
    found = None
    for name in (attributes.get("class") or "").split():
        if (found := _named(name) or found) and found.is_sure:
            return found
    # An id has to be sure, as ids are often made from headings: "the-file-menu".
    by_id = _named(attributes["id"] or "") if "id" in attributes else None
    return by_id if by_id and by_id.is_sure else found


def has_footnotes(attributes: dict[str, str | None]) -> bool:
    named = " ".join(filter(None, map(attributes.get, NAMING_ATTRIBUTES))).lower()
    return "footnote" in named or "endnote" in named


def telling_words(name: str) -> set[str]:
    """Those of one name, if it says what an element is, with `ABOUT` for any of those."""
    if ":" in name or "[" in name:  # "md:top-nav" and "w-[--sidebar-width]" are only about looks
        return set()
    words = set(
        _LOWER_WORD.findall(name) if name.islower() else map(str.lower, _WORD.findall(name))
    )
    if not _DESCRIBING.isdisjoint(words):
        return set()
    return words if _ABOUT_THE_TEXT.isdisjoint(words) else words | {ABOUT}


@cached(2 << 20)
def _named(name: str) -> Named | None:
    words = telling_words(name) - {ABOUT}
    if _KNOWN.isdisjoint(words):
        return None
    subject = words - _PLACING  # "site-footer" is the page's footer, and "card-footer" is not
    if words & _POPUP or (words & _CONSENT and words & _NOTICE and len(words) > 1):
        return Named(Part.POPUP, subject <= _POPUP_WORDS)
    if (subject & _COMMENTS or subject > {"comment"}) and subject <= _COMMENTS | _ROUND_COMMENTS:
        return Named(Part.COMMENTS, True)
    if subject in ({"header"}, {"masthead"}):
        return Named(Part.HEADER, True)
    if subject == {"footer"}:
        return Named(Part.MARGIN, True)
    for part, known in (Part.MARGIN, _MARGIN), (Part.MENU, _MENU):
        if found := words & known:
            return Named(part, subject <= found)
    return None
