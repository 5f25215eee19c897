"""The fields of an item that describes a page. Only those asked for are computed."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from silkline.errors import UsageError
from silkline.extract import content, markdown, text
from silkline.options import values
from silkline.rules import urls
from silkline.spider.response import Response

HTML = ("text/html", "application/xhtml+xml")


def _canonical(response: Response) -> str | None:
    node = response.tree.css_first('link[rel~="canonical" i][href]')
    try:
        return urls.resolve(node.attributes["href"] or "", response.base_url) if node else None
    except ValueError:
        return None


PAGE_FIELDS: dict[str, Callable[[Response], Any]] = {
    "url": lambda response: response.url,
    "status": lambda response: response.status,
    "title": lambda response: text.title(response.tree),
    "description": lambda response: text.description(response.tree),
    "language": lambda response: text.language(response.tree),
    "depth": lambda response: response.depth,
    "fetched_at": lambda _: datetime.now(UTC).replace(microsecond=0),
    "text": lambda response: content.read(response.tree, sections=False).text,
    "links": lambda response: response.links(),
    "headings": lambda response: text.headings(response.tree),
    "canonical": _canonical,
    "markdown": lambda response: markdown.render(response.tree, response.urljoin),
    "html": lambda response: response.text,
}


def chosen(fields: str | Iterable[str], known: Sequence[str]) -> tuple[str, ...]:
    names = values.words(fields)
    for name in names or ("",):
        if name not in known:
            hint = values.suggestion(name, known) or f"; it has {', '.join(known)}"
            raise UsageError(f"--fields has no {name!r}{hint}")
    return names
