"""Which types of reply become items, and how a PDF or a text file is made to look like a page."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, cast

from selectolax.lexbor import LexborHTMLParser

from silkline import pdf
from silkline.errors import PageLimitError, UsageError
from silkline.extract import document
from silkline.extract.content.choice import ALL
from silkline.options import values
from silkline.rules import media
from silkline.spider.response import Response

if TYPE_CHECKING:
    from silkline.extract.content.text_file import TextContent

_TYPES = {"html": media.HTML, "pdf": (media.PDF,), "text": media.TEXT}


class Types:
    """The value of `--types`."""

    def __init__(self, names: str | Iterable[str]) -> None:
        self.names = sorted({name.lower() for name in values.words(names)})
        for name in self.names or [""]:
            if name not in _TYPES:
                hint = "; text covers Markdown too" if name in ("md", "markdown", "txt") else ""
                raise UsageError(f"--types has no {name!r}; it has {', '.join(_TYPES)}{hint}")
        if "pdf" in self.names:
            pdf.require()
        self.media_types = frozenset(each for name in self.names for each in _TYPES[name])


class Document(Response):
    """A reply that is not HTML, whose `tree` is that of a page with the same title and links."""

    def __init__(self, reply: Response, html: str) -> None:
        vars(self).update(vars(reply))
        self._html = html
        self._choice = replace(reply._choice, content=ALL, drop=())
        self.base_url = reply.url

    @property
    def encoding(self) -> str:
        return "utf-8"

    @cached_property
    def tree(self) -> LexborHTMLParser:
        return document.parse(self._html)

    def _media_type(self) -> str:
        kind = super()._media_type()
        return kind if kind in media.TEXT else "text/html"


def from_text(reply: Response) -> Document:
    return Document(reply, cast("TextContent", reply._content).as_html())


async def from_pdf(reply: Response) -> Document:
    try:
        return Document(reply, await pdf.to_html(reply.body))
    except pdf.UnreadablePdf as error:
        kind = "too_large" if error.cause == "huge" else "unreadable"
        raise PageLimitError(f"{error.cause}: {error}", kind) from None
