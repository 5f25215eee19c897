"""The fields of an item that describes a page. Only those asked for are computed."""

from collections.abc import Callable
from hashlib import sha256
from typing import Any

from silkline.extract import text
from silkline.extract.content import chunks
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


PAGE_FIELDS: dict[str, Callable[[Response], Any]] = {
    "url": lambda response: response.url,
    "status": lambda response: response.status,
    "title": lambda response: text.title(response.tree),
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
    "html": lambda response: None if isinstance(response, Document) else response.text,
}
CONTENT_FIELDS = frozenset({"text", "markdown", "chunks", "hash"})
