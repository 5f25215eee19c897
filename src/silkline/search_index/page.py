"""An item as the index sees it."""

import re
from typing import Any, NamedTuple

from msgspec import Struct

from silkline.search_index.items import Item

TEXT_FIELDS = ("text", "content", "body", "markdown")
FIELDS = ("url", "title", "name", "description", "headings", *TEXT_FIELDS)
"""All that `read` looks at."""
_LISTING_TITLE = re.compile(
    r"(?i)((general |module |subject )?index|(table of )?contents|site ?map)($| [-\u2013\u2014|])"
)


class Outline(Struct, omit_defaults=True):
    """What a crawl knows of a page beyond its item."""

    sections: list[tuple[str | None, str, int]] = []
    """Anchor, heading, and offset in the item's `text`."""
    links: list[tuple[str, str]] = []
    """Target and text, each pair once."""
    listing: float = 0.0
    """How much of the content is lists of links, from 0 to 1."""
    cells: list[str] = []
    """How paragraphs in the cells of tables begin, which counts as the start of a line does."""


class Page(NamedTuple):
    """The fields of an item that are searched."""

    url: str
    title: str
    description: str
    field: str  # the one that holds the text, if any does
    is_list: bool  # whether that field is a list of strings
    text: str
    headings: list[str]
    outline: Outline


def text_field(item: Item) -> str | None:
    return next((name for name in TEXT_FIELDS if as_text(item.get(name))), None)


def as_text(value: Any) -> str:
    """A string, or a list of them such as `getall()` gives."""
    if isinstance(value, list):
        return "\n".join(each for each in value if isinstance(each, str))
    return value if isinstance(value, str) else ""


def read(item: Item, outline: Outline | None) -> Page:
    title = " ".join(as_text(item.get("title") or item.get("name")).split())
    field = text_field(item) or ""
    outline = outline or Outline(listing=float(bool(_LISTING_TITLE.match(title))))
    headings = [heading for _, heading, _ in outline.sections]
    return Page(
        url=as_text(item.get("url")),
        title=title,
        description=as_text(item.get("description")),
        field=field,
        is_list=isinstance(item.get(field), list),
        text=as_text(item.get(field)),
        headings=headings or as_text(item.get("headings")).splitlines(),
        outline=outline,
    )
