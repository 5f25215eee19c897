"""Which pages match a query, and in what order. Each kind of evidence is scored apart."""

import heapq
import math
from collections import defaultdict
from typing import TypeAlias

import apsw

from silkline.search_index import keys
from silkline.search_index.query import Query, all_of, any_of

Scores: TypeAlias = dict[int, float]

# The most that each kind of evidence gives. From a page's content:
TEXT = 6.0
PHRASE = 3.0
OPENING = 4.0
SPELLING = 3.0
HEADINGS = 1.5
# From what it is called:
TITLE = 2.0
LINKS = 2.0
NAME = 3.0
# From the page alone, for each doubling:
LENGTH = 0.4
CITATIONS = 0.8

_SHORT, _LONG = 500, 64_000  # characters
_MANY_LINKS = 63
_PROSE = 0.3  # the share of link text that an ordinary page may have
_LEAST_TRUST = 0.2
_FINALISTS = 300

_DETAILS = (
    "SELECT standing, listing, url, digest FROM search_pages JOIN search_items USING (id)"
    " WHERE id = ?"
)
_DETAILS_IN_FORMAT_1 = "SELECT standing, listing, url FROM search_pages WHERE id = ?"


def standing(length: int, links: int) -> float:
    """What a page is worth before any query: stubs and orphans are seldom what is wanted."""
    size = min(max(length, _SHORT), _LONG) / _SHORT
    return LENGTH * math.log2(size) + CITATIONS * math.log2(1 + min(links, _MANY_LINKS))


def rank(db: apsw.Connection, query: Query, limit: int) -> list[tuple[int, float]]:
    """The best rows and their scores."""
    text = _relevance(db, "text", all_of(query.wanted))
    matches = set(text)
    if not any(term.quoted for term in query.wanted):  # a quotation must be on the page itself
        matches |= _having(db, "links", all_of(query.wanted))
    if query.excluded:
        matches -= _having(db, "text", any_of(query.excluded))
    if not matches:
        return []
    content, called = _by_content(db, query, text), _by_name(db, query)
    rough = {row: content[row] + called[row] for row in matches}
    # Rows follow the order of a crawl, which is chance, so they must not settle a tie.
    least = heapq.nlargest(max(_FINALISTS, limit), rough.values())[-1]
    details = _DETAILS if db.pragma("user_version") > 1 else _DETAILS_IN_FORMAT_1
    finalists = []
    for row in (row for row, score in rough.items() if score >= least):
        worth, listing, *tie_breakers = db.execute(details, (row,)).get
        score = called[row] + (content[row] + worth) * _trust(listing)
        finalists.append((-score, tie_breakers, row))
    return [(row, -negated) for negated, _, row in heapq.nsmallest(limit, finalists)]


def _by_content(db: apsw.Connection, query: Query, text: Scores) -> Scores:
    whole = query.whole
    spelt = " ".join({f'"{word}"' for term in query.wanted for word in term.spellings})
    return _sum(
        (TEXT, text),
        (PHRASE, _relevance(db, "text", whole.match) if len(query.wanted) > 1 else {}),
        (HEADINGS, _relevance(db, "headings", any_of(query.wanted))),
        # A line that begins with a term mostly defines it: an entry, a table's row, a signature.
        (OPENING, dict.fromkeys(_having(db, "openings", f'"{keys.opening(whole.words)}"'), 1)),
        (SPELLING, dict.fromkeys(_having(db, "spellings", spelt), 1)),
    )


def _by_name(db: apsw.Connection, query: Query) -> Scores:
    return _sum(
        (TITLE, _relevance(db, "titles", any_of(query.wanted))),
        (LINKS, _relevance(db, "links", any_of(query.wanted))),
        (NAME, dict.fromkeys(_having(db, "names", f'"{keys.name(query.whole.words)}"'), 1)),
    )


def _trust(listing: float) -> float:
    """An index or a table of contents holds every term and explains none."""
    return max(_LEAST_TRUST, min(1.0, 1 - 2 * (listing - _PROSE)))


def _sum(*evidence: tuple[float, Scores]) -> Scores:
    """Scores count as shares of the best, so the weights hold for ten pages as for a million."""
    total: Scores = defaultdict(float)
    for weight, scores in evidence:
        scale = weight / max(scores.values(), default=1)
        for row, score in scores.items():
            total[row] += scale * score
    return total


def _relevance(db: apsw.Connection, table: str, match: str) -> Scores:
    return dict(db.execute(f"SELECT rowid, -rank FROM search_{table}(?)", (match,)))


def _having(db: apsw.Connection, table: str, match: str) -> set[int]:
    return {row for (row,) in db.execute(f"SELECT rowid FROM search_{table}(?)", (match,))}
