"""Searching a `.sqlite` output."""

import html
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import starmap
from urllib.parse import quote

import apsw

from silkline.errors import UsageError
from silkline.options import values
from silkline.rules import urls
from silkline.search_index import content, file, ranking, snippets, words
from silkline.search_index.marks import Marker
from silkline.search_index.query import parse

_FRAGMENT_SAFE = "!$&()*+,/:;=?@"


@dataclass(frozen=True, slots=True)
class Hit:
    """A page that matches a query. Its strings are crawled text, to be escaped where shown."""

    url: str
    """With the anchor of the best section, where the page has one."""
    title: str
    """The item's `title` or `name`."""
    snippet: str
    """One line of plain text, with no markup added."""
    score: float
    """Higher is better. Only the scores of one query can be compared."""
    highlights: tuple[tuple[int, int], ...]
    """Each match is `snippet[start:end]`. They are in order and do not overlap."""
    section: str
    """The heading of the best section, or an empty string."""
    row: int
    """The item's rowid in the `items` table."""

    def pieces(self) -> Iterator[tuple[str, bool]]:
        """The snippet in pieces, each with whether it is a match."""
        at = 0
        for start, end in self.highlights:
            yield self.snippet[at:start], False
            yield self.snippet[start:end], True
            at = end
        yield self.snippet[at:], False

    def snippet_html(self) -> str:
        """The snippet, escaped for a web page, with `<mark>` round each match."""
        return "".join(
            f"<mark>{html.escape(text)}</mark>" if is_match else html.escape(text)
            for text, is_match in self.pieces()
        )


def search(path: str | os.PathLike[str], query: str, limit: int = 10) -> list[Hit]:
    """The pages in a `.sqlite` output that best match a query, best first.

    A page must have every word. `"two words"` is a phrase, `-word` and `-"two words"` exclude,
    and any text is a valid query. Raises `UsageError` if the file is missing, is not silkline's,
    is of a newer format or has no text, and `OutputError` if it cannot be read.
    """
    if limit < 1:
        raise UsageError(f"the limit must be at least 1, not {limit}")
    parsed = parse(query)
    with file.open_to_search(values.home_path(path)) as db:
        if not parsed.wanted:
            return []
        marker = Marker(parsed.wanted, words.Stemmer(db))
        return [_hit(db, row, score, marker) for row, score in ranking.rank(db, parsed, limit)]


def _hit(db: apsw.Connection, row: int, score: float, marker: Marker) -> Hit:
    url, title, field, is_list = db.execute(
        "SELECT url, title, field, is_list FROM search_pages WHERE id = ?", (row,)
    ).get
    text = content.text_of(db, row, field, is_list)
    sections = db.execute(
        "SELECT start, anchor, heading FROM search_sections WHERE page = ? ORDER BY start", (row,)
    )
    section, marks = snippets.best_section(list(starmap(snippets.Section, sections)), marker(text))
    if section.anchor and not urls.route_of(url):
        url = f"{url.partition('#')[0]}#{quote(section.anchor, _FRAGMENT_SAFE)}"
    snippet, highlights = snippets.cut(text, marks)
    return Hit(url, title, snippet, round(score, 3), highlights, section.heading, row)
