"""Tells which file `response.download()` is asked for."""

import re
from collections.abc import Callable
from typing import Any

from cssselect import SelectorError
from selectolax.lexbor import LexborHTMLParser

from silkline.errors import UsageError
from silkline.extract.content import images
from silkline.rules import media

_FILE_NAME = re.compile(r"([\w-]+)(?:\.[\w-]+)+")
_MEANT_AS_A_QUERY = re.compile(r"[\w\s.#*>+~,-]*(?:\[|::|>|:[\w-]+\()")
# Elements that lead to a file or hold one that does.
_TAGS = frozenset(
    "a area article aside audio button div embed figure iframe img input li link main meta nav"  # noqa: SIM905
    " object p picture section source span svg table td tr track ul video".split()
)
_OWN_ADDRESS = ("href", "src", "data", "content", "data-src")


def address_of(link: Any, select: Callable[[str], Any], page: str) -> str | None:
    """As it is written. `link` is a CSS query, a URL, or what parsel has selected."""
    if isinstance(link, str):
        link = _selected(link.strip(), select, page)
    if isinstance(link, list):
        link = link[0] if link else None
    root = getattr(link, "root", link)
    if root is None or isinstance(root, str):
        return (root or "").strip() or None
    return _address_in(link.get())


def _selected(text: str, select: Callable[[str], Any], page: str) -> Any:
    """The text itself, if it is a URL. Some, such as `a.pdf`, are queries too."""
    try:
        if found := select(text):
            return found
    except SelectorError as error:
        if _MEANT_AS_A_QUERY.match(text) and not _is_a_link_of(page, text):
            raise UsageError(f"download() cannot read the query {text!r}: {error}") from None
        return text
    name = _FILE_NAME.fullmatch(text)
    is_a_file = name and name[1].lower() not in _TAGS and media.type_by_name(f"http://a/{text}")
    return text if is_a_file or _is_a_link_of(page, text) else None


def _is_a_link_of(page: str, text: str) -> bool:
    return not text.startswith("#") and any(
        f"{name}={quote}{text}{quote}" in page for name in ("href", "src") for quote in "\"'"
    )


def _address_in(element: str) -> str | None:
    """Where the HTML of an element leads, or else the first element inside it that does."""
    nodes = LexborHTMLParser(element).css("[href], [src], [data], meta[content], [data-src], img")
    for node in nodes:
        if node.tag == "img":
            choices = [each for each in images.sources(node) if not each.startswith("data:")]
        else:
            choices = [node.attrs.get(name) or "" for name in _OWN_ADDRESS]
        if found := next(filter(str.strip, choices), None):
            return found
    return None
