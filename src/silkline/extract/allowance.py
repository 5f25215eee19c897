"""Keeps what is made of a page in proportion to the page, where one part is copied many times."""

from selectolax.lexbor import LexborHTMLParser

from silkline.errors import PageLimitError

USUAL_URL = 500  # characters; a copy of no more costs about what any link does
MAX_COPIED = 8_000_000
_FREE, _TIMES = 1_000_000, 10


def check_copies(length: int, copies: int) -> None:
    """For a URL that goes into each of a page's links or requests, as their base or referrer."""
    if (length - USUAL_URL) * copies > MAX_COPIED:
        raise PageLimitError(
            f"a URL of {length:,} characters would be copied into {copies:,} links or more"
        )


def most_for(tree: LexborHTMLParser) -> int:
    """The characters that are in proportion to a page."""
    return _FREE + _TIMES * len(tree.raw_html)


class Allowance:
    """The characters that one thing made of a page, such as its Markdown, may come to."""

    def __init__(self, tree: LexborHTMLParser, what: str) -> None:
        self._what = what
        self._left = most_for(tree)

    def spend(self, characters: int) -> None:
        self._left -= characters
        if self._left < 0:
            raise PageLimitError(f"the page's {self._what} would be over {_TIMES} times its size")

    def take(self, text: str) -> str:
        self.spend(len(text))
        return text
