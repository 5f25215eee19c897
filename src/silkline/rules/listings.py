"""Which URLs are the pages of one listing. An item can move from one of those to another."""

import re

_PAGE_IN_PATH = re.compile(r"/page[/_-]?\d+(?:\.html?)?/?$", re.IGNORECASE)
_PAGE_IN_QUERY = re.compile(
    r"(?:page[_-]?(?:no|num|number)?|paged|pg|start|offset)=\d+", re.IGNORECASE
)


def is_a_later_page(url: str) -> bool:
    path, _, query = url.partition("?")
    return bool(_PAGE_IN_PATH.search(path)) or any(map(_PAGE_IN_QUERY.fullmatch, query.split("&")))


def listing_of(url: str) -> str:
    """The URL without its page's number, which is only to be compared."""
    path, _, query = url.partition("?")
    others = (part for part in query.split("&") if not _PAGE_IN_QUERY.fullmatch(part))
    return f"{_PAGE_IN_PATH.sub('', path).rstrip('/')}?{'&'.join(others)}"
