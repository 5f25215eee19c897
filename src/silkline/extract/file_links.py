"""Tells which file `response.download()` is asked for."""

import re
from collections.abc import Callable
from typing import Any

from cssselect import SelectorError
from selectolax.lexbor import LexborHTMLParser

from silkline.extract.content import images

_FILE_NAME = re.compile(r"([\w-]+)(?:\.[\w-]+)+")
# Elements that lead to a file or hold one that does.
_TAGS = frozenset(
    "a area article aside audio button div embed figure iframe img li link main meta object p"  # noqa: SIM905
    " picture section source span table td tr track ul video".split()
)
_OWN_ADDRESS = ("href", "src", "data", "content", "data-src")


def address_of(link: Any, select: Callable[[str], Any], page: str) -> str | None:
    """As it is written. `link` is a CSS query, a URL, or what parsel has selected."""
    if isinstance(link, str):
        try:
            link = select(link) or (link if _is_file_name(link, page) else None)
        except SelectorError:
            return link.strip() or None
    if isinstance(link, list):
        link = link[0] if link else None
    root = getattr(link, "root", link)
    if root is None or isinstance(root, str):
        return (root or "").strip() or None
    return _address_in(link.get())


def _is_file_name(text: str, page: str) -> bool:
    """For text such as `a.pdf`, which is also a CSS query, though one that has found nothing."""
    if not (found := _FILE_NAME.fullmatch(text)):
        return False
    return found[1].lower() not in _TAGS or any(f"{quote}{text}{quote}" in page for quote in "\"'")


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
