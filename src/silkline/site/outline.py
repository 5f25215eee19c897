"""What a search index wants to know of a page, beyond its item."""

import re
from collections.abc import Callable, Sequence
from typing import TypeAlias

from silkline.extract.allowance import USUAL_URL, Allowance
from silkline.extract.references import label
from silkline.rules import urls
from silkline.search_index.items import Item
from silkline.search_index.page import TEXT_FIELDS, Outline
from silkline.site.fields import PAGE_FIELDS
from silkline.spider.callbacks import Outlined
from silkline.spider.response import Response

_MAX_LABEL = 120  # characters
_MAX_LINKS = 5000
_SHORT_LINE = 120  # characters
_BETWEEN_ENTRIES = re.compile(r"[,;] | [-\u2013\u2014|\u00b7] ")

_Anchor: TypeAlias = tuple[str, str]  # an href without its fragment, and the link's text


def outlined(
    response: Response, fields: Sequence[str], allows: Callable[[str, str], bool]
) -> Outlined | Item:
    """A page's item, with an outline if it has text. `allows` is the crawl's scope."""
    item = {name: PAGE_FIELDS[name](response) for name in fields}
    if set(fields).isdisjoint(TEXT_FIELDS):
        return item
    text, sections = response.main_text, response._content.sections()
    anchors = _anchors(response)
    links = [link for link in _links(response, anchors) if allows(link[0], response.home)]
    cells = response._content.later_cells()
    return Outlined(item, Outline([*sections], links, _listing(text, anchors), cells))


def _links(response: Response, anchors: list[_Anchor]) -> list[tuple[str, str]]:
    """Menus count too, as they often give a page its plainest name."""
    targets = {href: _target(response, href) for href in dict(anchors) if href}
    pairs = ((url, text[:_MAX_LABEL]) for href, text in anchors if (url := targets.get(href)))
    links = list(dict.fromkeys(pairs))[:_MAX_LINKS]
    Allowance(response.tree, "outline").spend(sum(max(len(url) - USUAL_URL, 0) for url, _ in links))
    return links


def _anchors(response: Response) -> list[_Anchor]:
    nodes, take = response.tree.css("a[href]"), Allowance(response.tree, "outline").take
    found = (((node.attrs["href"] or "").partition("#")[0], label(node, take)) for node in nodes)
    return [anchor for anchor in dict.fromkeys(found) if anchor[1]]


def _target(response: Response, href: str) -> str | None:
    try:
        url = response.urljoin(href)
    except ValueError:
        return None
    return urls.split_credentials(url)[0] if urls.is_web(url) and url != response.url else None


def _listing(text: str, anchors: list[_Anchor]) -> float:
    """The share of the text that is entries: links that stand alone or lead a short line."""
    linked = {entry for _, words in anchors for entry in _BETWEEN_ENTRIES.split(words)}
    listed = 0
    for line in text.split("\n"):
        entries = _BETWEEN_ENTRIES.split(line)
        if len(line) < _SHORT_LINE and (entries[0] in linked or line.partition(" ")[0] in linked):
            listed += len(line) + 1
        else:
            listed += sum(len(entry) + 1 for entry in entries if entry in linked)
    return round(listed / (len(text) + 1), 2)
