"""The fields of an item that describes a page. Only those asked for are computed."""

import re
from collections.abc import Callable
from hashlib import sha256
from typing import Any

from silkline.extract import text
from silkline.extract.content import chunks
from silkline.rules import redirects
from silkline.site.documents import Document
from silkline.spider.response import Response


def _chunks(response: Response) -> list[dict[str, Any]]:
    content = response._content
    return chunks.split(
        content.markdown,
        content.headings(),
        content.leads(),
        response.url,
        response._choice.chunk_size,
    )


def _headers(response: Response) -> dict[str, str]:
    """A cookie's value may be a session, and is left out."""
    found = {name: ", ".join(response.headers.get_all(name)) for name in response.headers}
    if cookies := response.headers.get_all("set-cookie"):
        found["set-cookie"] = ", ".join(
            re.sub(r"=[^;]*", "=***", each, count=1) for each in cookies
        )
    return found


PAGE_FIELDS: dict[str, Callable[[Response], Any]] = {
    "url": lambda response: response.url,
    "status": lambda response: response.status,
    "title": lambda response: response._title,
    "description": lambda response: text.description(response.tree),
    "language": lambda response: text.language(response.tree),
    "depth": lambda response: response.depth,
    "fetched_at": lambda response: response.fetched_at,
    "text": lambda response: response.main_text,
    "markdown": lambda response: response.markdown,
    "chunks": _chunks,
    "hash": lambda response: sha256(response.main_text.encode()).hexdigest(),
    "author": lambda response: response.metadata["author"],
    "published": lambda response: response.metadata["published"],
    "modified": lambda response: response.metadata["modified"],
    "structured": lambda response: response.structured,
    "links": lambda response: response.links(),
    "headings": lambda response: text.headings(response.tree),
    "canonical": lambda response: text.canonical(response.tree, response.base_url),
    "headers": _headers,
    "redirects": lambda response: redirects.chain(response.redirects, response.url),
    "robots": lambda response: ", ".join(sorted(response._directives - {""})) or None,
    "seconds": lambda response: None if response.cached else round(response.seconds, 3),
    "html": lambda response: None if isinstance(response, Document) else response.text,
}
CONTENT_FIELDS = frozenset({"text", "markdown", "chunks", "hash"})
