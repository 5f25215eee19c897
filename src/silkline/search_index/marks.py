"""Where a query's terms are in a page's text.

The index keeps no offsets, and stemming whole pages again is slow. So a regular expression finds
what begins like a term, and only that is stemmed.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from silkline.search_index import words
from silkline.search_index.query import Term

_MAX_MARKS = 2000  # of one term in one page
_INSIDE_A_WORD = re.compile(f"(?<={words.LETTER}){words.LETTER}")
_GAP = r"[\x00-/:-`{-\x7f]*"


class Mark(NamedTuple):
    """A match in a text."""

    start: int
    end: int
    term: int
    """Its place among the query's terms."""
    exact: bool
    """Whether it is spelt as in the query."""


class Marker:
    """Finds a query's terms in a text, in any form that the index takes for the same word."""

    def __init__(self, terms: list[Term], stemmer: words.Stemmer) -> None:
        self._stem = cache(stemmer)
        self._terms = [(term, self._pattern(term)) for term in dict.fromkeys(terms)]

    def _pattern(self, term: Term) -> re.Pattern[str]:
        return re.compile(_GAP.join(map(self._word_pattern, term.words)))

    def _word_pattern(self, word: str) -> str:
        if words.is_unspaced(word):
            return f"{word}(?![{words.VOICING}])"
        stem = self._stem(word) or word
        # A stem's last letter may be its own: "happy" gives "happi".
        start = re.escape(stem[:-1] if len(stem) > 1 and stem[-1].isascii() else stem)
        # Looking behind only after the literal lets `re` skip ahead to it.
        return f"{start}(?<![0-9a-z]{start})[0-9a-z]*+"

    def __call__(self, text: str) -> list[Mark]:
        """In the order of the text."""
        folded, offset = words.fold(text), words.Offsets(text)
        return sorted(
            Mark(offset(start), max(offset(end), offset(end - 1) + 1), number, exact)
            for number, (term, pattern) in enumerate(self._terms)
            for start, end, exact in islice(self._find(term, pattern, folded), _MAX_MARKS)
        )

    def _find(
        self, term: Term, pattern: re.Pattern[str], folded: str
    ) -> Iterator[tuple[int, int, bool]]:
        stems, at = self._stem(term.text), 0
        while found := pattern.search(folded, at):
            if self._stem(found[0]) == stems and not _splits_a_word(folded, *found.span()):
                yield *found.span(), tuple(words.split(found[0])) == term.words
                at = found.end()
            else:
                at = found.start() + 1


def _splits_a_word(folded: str, *edges: int) -> bool:
    return any(_INSIDE_A_WORD.match(folded, edge) for edge in edges)
