"""Keys: runs of words joined into one token, so that a single look-up finds the pages with one.

Each kind is made here for a page and for a query, and the two must agree.
"""

import re
from collections.abc import Iterable
from itertools import accumulate

from silkline.search_index import words

_OPENING = 4  # words
_NAME = 120  # characters
_NUMBERING = re.compile(r"^(?:\w+ )?(?:[a-z]|\d+)(?:\.\d+)*\. +")  # "Table 9.1. ", "F.3. "
_TITLE_BREAK = re.compile(r" [-\u2013\u2014|\u00b7:]+ ")  # before a site's name or a summary
_SPELLING = re.compile(r"[0-9a-z_\x80-\U0010ffff]+")


def name(run: Iterable[str]) -> str:
    return "_".join(run)


def names(title: str, labels: Iterable[str]) -> str:
    """All that a page is called: by its title, and by the links that lead to it."""
    short = (label for label in (_TITLE_BREAK.split(title)[0], *labels) if len(label) <= _NAME)
    return " ".join({name(_unnumbered(words.fold(label))): None for label in short})


def opening(run: tuple[str, ...]) -> str:
    return name(run[:_OPENING])


def openings(folded: str) -> str:
    """How the lines begin: with one word, with two, and so on."""
    found: dict[str, None] = {}
    for line in dict.fromkeys(line[:60] for line in folded.split("\n")):
        for key in accumulate(_unnumbered(line)[:_OPENING], "{}_{}".format):
            found[key] = None
    return " ".join(found)


def spellings(folded: str) -> list[str]:
    """A query's words as they are spelt: not stemmed, and not cut at underscores."""
    return _SPELLING.findall(folded)


def _unnumbered(folded: str) -> list[str]:
    return words.split(_NUMBERING.sub("", folded))
