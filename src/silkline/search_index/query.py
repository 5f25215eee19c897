"""What a person typed, read so that nothing is a syntax error."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from silkline.search_index import keys, words

MAX_TERMS = 32
MAX_PHRASE = 64  # words

_QUOTES = '"\u201c\u201d\u201e\u00ab\u00bb\u300c\u300d\uff02'
# One minus excludes. Two begin the name of an option, which is searched for.
_TERM = re.compile(
    rf"(?P<minus>(?<!\S)-(?!-))?"
    rf"(?:[{_QUOTES}](?P<phrase>[^{_QUOTES}]*)[{_QUOTES}]|(?P<bare>[^\s{_QUOTES}\u3001\u3002\uff0c]+))"
)


class Term(NamedTuple):
    """Words that must be next to each other: one word, a phrase, or a name like `os.path`."""

    words: tuple[str, ...]
    quoted: bool = False
    spellings: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def match(self) -> str:
        """In FTS5's syntax. No word holds a quote."""
        return f'"{self.text}"'


class Query(NamedTuple):
    """The terms that a page must have, and those that it must not."""

    wanted: list[Term]
    excluded: list[Term]

    @property
    def whole(self) -> Term:
        """All that is wanted, as one phrase."""
        return Term(tuple(word for term in self.wanted for word in term.words)[:MAX_PHRASE])


def parse(text: str) -> Query:
    query = Query([], [])
    for found in _TERM.finditer(text):
        terms = query.excluded if found["minus"] else query.wanted
        typed = words.indexable(found["phrase"] or found["bare"] or "")
        inside, spellings = words.split(typed)[:MAX_PHRASE], keys.spellings(typed)[:MAX_PHRASE]
        if inside and len(terms) < MAX_TERMS:
            terms.append(Term(tuple(inside), found["bare"] is None, tuple(spellings)))
    return query


def any_of(terms: Iterable[Term]) -> str:
    return " OR ".join(dict.fromkeys(term.match for term in terms))


def all_of(terms: Iterable[Term]) -> str:
    return " AND ".join(dict.fromkeys(term.match for term in terms))
