"""The content of a file of plain text or of Markdown."""

import re
from functools import cached_property
from html import escape

from silkline.extract.content import markup, stretches
from silkline.extract.content.chunks import Heading
from silkline.extract.content.plain import Section
from silkline.extract.content.stretches import Form, Stretch

_FRONT_MATTER = re.compile(r"---\n((?:[\w-]+:.*\n)(?:.*\n){0,200}?)(?:---|\.\.\.)(?:\n+|\Z)")
_FIELD = re.compile(r"(?m)^(title|description|author|date): *(.*)")
_META = {"description": "description", "author": "author", "date": "article:published_time"}
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_UNDERLINE = re.compile(r"\n(=+|--+) *(?:\n|\Z)")
# Code comes first, as what looks like a link in it is none.
_LINK = re.compile(
    r"`++[^`]*+`++|(!?)\[((?:[^\[\]]|\[[^\[\]]*+\]){0,300}+)\]"
    r"\(<?((?:[^\s()<>]|\([^\s()]*+\)){0,2000}+)[^()\n]{0,300}+\)"
)
_NOT_A_PARAGRAPH = re.compile(r" {4}|\s*(?:[-*+>]|\d+[.)])\s")
_INDENTED_CODE = re.compile(r"(?: {4}|\t)\s*+(?![-*+] |\d+[.)] )")
_OTHER_LINK = re.compile(r"^ {0,3}\[[^\]^]{1,200}+\]: *<?([^\s>]+)|<(https?://[^\s<>]{1,2000}+)>")
_BLANK_LINES = re.compile(r"\n[ \t]*+\n(?:[ \t]*+\n)*")
_LAID_OUT = re.compile(r"(?m)^(?: {4}|\t)|\S(?: {3,}+|\t)\S")
_LONGEST_TITLE = 200  # characters


class TextContent:
    """Its text is the file as a browser shows it, and a Markdown file is its own Markdown."""

    def __init__(self, source: str, is_markdown: bool, plain_links: bool) -> None:
        source = source.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
        front = _FRONT_MATTER.match(source) if is_markdown else None
        self._fields = dict(_FIELD.findall(front[1])) if front else {}
        self._is_markdown = is_markdown
        self._plain_links = plain_links
        self.text = source[front.end() if front else 0 :].lstrip("\n").rstrip()

    @cached_property
    def markdown(self) -> str:
        if not self._is_markdown:
            return "\n\n".join(filter(None, map(_paragraph, _BLANK_LINES.split(self.text))))
        return _without_targets(self.text) if self._plain_links else self.text

    def sections(self) -> list[Section]:
        found = _headings(self.text) if self._is_markdown else []
        return [Section(None, each.text, each.start) for each in found]

    def headings(self) -> list[Heading]:
        return _headings(self.markdown) if self._is_markdown else []

    def later_cells(self) -> list[str]:
        return []

    def leads(self) -> set[int]:
        return set()

    def as_html(self) -> str:
        """A page with the file's title, headings and links, and what its front matter says."""
        fields = {name: value.strip().strip("\"'") for name, value in self._fields.items()}
        headings = [section.heading for section in self.sections()]
        title = fields.get("title") or (headings[0] if headings else self.text.partition("\n")[0])
        parts = [f"<title>{escape(title)}</title>"] if 0 < len(title) <= _LONGEST_TITLE else []
        for field, name in _META.items():
            if value := fields.get(field):
                parts.append(f'<meta name="{name}" content="{escape(value)}">')
        parts += (f"<h2>{escape(heading)}</h2>" for heading in headings)
        for line in _lines(self.text) if self._is_markdown else ():
            text = self.text[line.start : line.end]
            links = [(url, label) for image, label, url in _LINK.findall(text) if url and not image]
            links += (("".join(found), "") for found in _OTHER_LINK.findall(text))
            parts += (f'<a href="{escape(url)}">{escape(label)}</a>' for url, label in links)
        return "".join(parts)


def _paragraph(text: str) -> str:
    """One that is laid out with spaces, as code and tables are, becomes a listing."""
    if _LAID_OUT.search(text):
        return markup.fence(text, "")
    lines = filter(None, map(str.strip, text.split("\n")))
    return "  \n".join(markup.line(markup.escape(line)) for line in lines)


def _lines(markdown: str) -> list[Stretch]:
    found = stretches.of(markdown, 0, len(markdown))
    return [
        each
        for each in found
        if each.form is not Form.LISTING and not _INDENTED_CODE.match(markdown, each.start)
    ]


def _unlinked(text: str) -> str:
    return _LINK.sub(lambda link: link[2] if link[1] == "" else link[0], text)


def _without_targets(markdown: str) -> str:
    parts: list[str] = []
    done = 0
    for start, end, _, _ in _lines(markdown):
        parts += (markdown[done:start], _unlinked(markdown[start:end]))
        done = end
    return "".join(parts) + markdown[done:]


def _headings(markdown: str) -> list[Heading]:
    found = []
    for start, end, form, gap in _lines(markdown):
        if marked := _HEADING.match(markdown, start, end):
            level, text = len(marked[1]), marked[2].strip()
            text = text.rstrip("#") if text.rstrip("#").endswith(" ") else text
        elif form is not Form.LINE or gap < 2 or _NOT_A_PARAGRAPH.match(markdown, start):
            continue
        elif underline := _UNDERLINE.match(markdown, end):
            level, text = 1 + underline[1].startswith("-"), markdown[start:end]
        else:
            continue
        found.append(Heading(start, level, _unlinked(text).replace("`", "").strip(), None))
    return found
