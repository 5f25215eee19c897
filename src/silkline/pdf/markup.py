"""Writes a document as HTML."""

from collections.abc import Iterator
from html import escape
from itertools import groupby

from silkline.pdf import about
from silkline.pdf.blocks import BULLET, Block, blocks
from silkline.pdf.document import Document, Line, Span
from silkline.pdf.hyphens import Joiner
from silkline.pdf.margins import without_margins

_MAX_INDENT = 80
_MAX_ABOUT = 2000  # characters of a title, an author or a subject


def page(document: Document) -> str:
    lines = without_margins(document.pages)
    found = list(blocks(lines, document.outline))
    writer = _Writer(document, Joiner(line.text for line in lines))
    heading = next((block.lines for block in found if block.tag.startswith("h")), [])
    head = _head(document.about, " ".join(line.text for line in heading))
    return "\n".join([*head, "<body>", *writer.body(found), "</body>", "</html>", ""])


def _head(stated: dict[str, str], heading: str) -> Iterator[str]:
    stated = {key: value[:_MAX_ABOUT] for key, value in stated.items()}
    yield "<!doctype html>"
    yield f'<html lang="{escape(stated["Lang"])}">' if stated["Lang"] else "<html>"
    yield '<head>\n<meta charset="utf-8">'
    if title := about.title(stated["Title"]) or heading:
        yield f"<title>{escape(title)}</title>"
    for name, content in (
        ('name="author"', stated["Author"]),
        ('name="description"', stated["Subject"]),
        ('property="article:published_time"', about.iso_date(stated["CreationDate"])),
        ('property="article:modified_time"', about.iso_date(stated["ModDate"])),
    ):
        if content:
            yield f'<meta {name} content="{escape(content)}">'
    yield "</head>"


class _Writer:
    """Writes blocks in order, and marks where each page begins, even within a block."""

    def __init__(self, document: Document, joiner: Joiner) -> None:
        self._pages = document.pages
        self._joiner = joiner
        self._page = 0

    def body(self, found: list[Block]) -> Iterator[str]:
        for is_list, group in groupby(found, lambda block: block.tag == "li"):
            elements = map(self._element, group)
            yield from ["<ul>", *elements, "</ul>"] if is_list else elements
        yield self._turn_to(len(self._pages))

    def _turn_to(self, page: int) -> str:
        marks = ""
        while self._page < page:
            self._page += 1
            marks += f'<a id="page={self._page}"></a>'
            for url in self._pages[self._page - 1].bare_urls:
                marks += f'<a href="{escape(url)}"></a>'
        return marks

    def _element(self, block: Block) -> str:
        tag, lines = block
        marks = self._turn_to(lines[0].page)
        rows = _code(lines) if tag == "pre" else self._prose(lines)
        if tag == "li":
            rows[0][0] = rows[0][0]._replace(text=BULLET.sub("", rows[0][0].text, count=1))
        inner = ""
        for page, group in groupby(zip(lines, rows, strict=True), lambda each: each[0].page):
            inner += self._turn_to(page) + _inline([span for _, row in group for span in row])
        if tag == "li":
            return f"<li>{marks}{inner}</li>"
        name = f' id="page={lines[0].page}"' if tag.startswith("h") else ""
        return f"{marks}<{tag}{name}>{inner}</{tag}>"

    def _prose(self, lines: list[Line]) -> list[list[Span]]:
        rows = [list(line.spans) for line in lines]
        for row, line, after in zip(rows, lines, lines[1:], strict=False):
            joint, url = self._joiner.joint(line.text, after.text), row[-1].url
            if joint is None:
                row[-1] = row[-1]._replace(text=row[-1].text[:-1])
            elif joint:
                row.append(Span(joint, url=url if url == after.spans[0].url else ""))
        return rows


def _code(lines: list[Line]) -> list[list[Span]]:
    """Each line, with the indentation and the blank line that its position shows."""
    rows = []
    for _, group in groupby(lines, lambda line: line.page):  # facing pages' margins may differ
        on_page = list(group)
        left = min(line.left for line in on_page)
        for before, line in zip([on_page[0], *on_page], on_page, strict=False):
            indent = round(min(_MAX_INDENT, (line.left - left) / line.pitch))
            breaks = 0 if line is lines[0] else 2 if before.y - line.y > 1.9 * line.size else 1
            rows.append([Span("\n" * breaks + " " * indent), *line.spans])
    return rows


def _inline(spans: list[Span]) -> str:
    parts = []
    for url, group in groupby(spans, lambda span: span.url):
        inner = ""
        for text, shift, _ in group:
            safe = escape(text, quote=False)
            inner += f"<{shift}>{safe}</{shift}>" if shift else safe
        parts.append(f'<a href="{escape(url)}">{inner}</a>' if url else inner)
    return "".join(parts)
