"""What an element's class and id say about it, going by names that sites have in common."""

import re
from enum import Enum, auto


class Part(Enum):
    """A part of a page that is usually not its content."""

    MENU = auto()
    HEADER = auto()
    MARGIN = auto()  # a footer, a sidebar, an advertisement
    POPUP = auto()


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_MENU = re.compile(
    r"(top|sub|side|main|site)?(nav|menu)(bar|header|footer|links)?|navigation|breadcrumbs?"
    r"|pagination|pager|related|share|sharing|social|toolbar|skip"
)
_MARGIN = re.compile(r"\w*sidebar(s|left|right|wrapper)?|ads|advert|advertisement|newsletter")
# Most ids have none of these in them, and need no closer look.
_HINT = re.compile(
    "nav|menu|head|foot|bar|crumb|pag|related|shar|social|skip|ads|advert|newsletter"
    "|cookie|consent|gdpr|modal|popup|onetrust"
)
_CONSENT = _set("cookie cookies consent gdpr")
_NOTICE = _set("banner bar notice consent popup modal dialog law overlay notification")
_POPUP = _set("modal popup cookiebanner cookieconsent cookiebot onetrust")
_POPUP_ID = _POPUP | _CONSENT | _NOTICE | _set("sdk info cybot newsletter")
# "has-sidebar" and "tag-social" describe an element; they do not say what it is.
_DESCRIBING = _set("has with without no not is and open closed tag category type")
_PLACING = _set(
    "site page global main primary secondary top bottom left right side inner outer"
    " wrap wrapper container area bar links"
)
_NOTE = re.compile(r"note|admonition|callout|warning|caution|tip\b|topic|example", re.IGNORECASE)
_SHOWN_WHEN_WIDE = re.compile(r"\b(sm|md|lg|xl)[:-](block|flex|grid|inline|table)")


def by_class(classes: str) -> Part | None:
    # Utility classes such as "w-[--sidebar-width]" and "md:top-nav" are only about looks.
    names = (name for name in classes.split() if ":" not in name and "[" not in name)
    return next(filter(None, (_part(_words(name)) for name in names)), None)


def by_id(name: str) -> Part | None:
    """Stricter than `by_class`, as ids are often made from headings: "the-file-menu"."""
    if not _HINT.search(name.lower()):
        return None
    words = _words(name)
    part = _part(words)
    subject = words - _PLACING
    return part if len(subject) == 1 or (part is Part.POPUP and subject <= _POPUP_ID) else None


def is_note(names: str) -> bool:
    return bool(_NOTE.search(names))


def is_shown_when_wide(classes: str) -> bool:
    """As with "hidden md:block" and "d-none d-md-block"."""
    return bool(_SHOWN_WHEN_WIDE.search(classes))


def _words(name: str) -> set[str]:
    return set(map(str.lower, _WORD.findall(name)))


def _part(words: set[str]) -> Part | None:
    if words & _DESCRIBING:
        return None
    if words & _POPUP or (words & _CONSENT and words & _NOTICE and len(words) > 1):
        return Part.POPUP
    subject = words - _PLACING  # "site-footer" is the page's footer, and "card-footer" is not
    if subject in ({"header"}, {"masthead"}):
        return Part.HEADER
    if subject == {"footer"} or any(map(_MARGIN.fullmatch, words)):
        return Part.MARGIN
    return Part.MENU if any(map(_MENU.fullmatch, words)) else None
