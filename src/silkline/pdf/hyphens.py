"""Decides what stands between two lines of a paragraph once they are joined."""

import re
from collections.abc import Iterable

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_CUT = re.compile(r"[^\W\d_]+[-\u2010\xad]\n[^\W\d_]+")
_UNSPACED = re.compile("[\u0e00-\u0eff\u2e80-\u9fff\uff00-\uffef]")  # Thai, Chinese, Japanese
_PREFIXES = {"self", "well", "non"}


class Joiner:
    """Tells a word's own hyphen from the typesetter's, by how the document spells it elsewhere."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._words = set(_WORD.findall(_CUT.sub(" ", "\n".join(lines)).lower()))

    def joint(self, before: str, after: str) -> str | None:
        """What to put between the lines, or None if the first is to lose its hyphen."""
        if before.endswith("\xad"):
            return None
        if before.endswith(("-", "\u2010")) and before[-2:-1].strip():
            return None if self._is_one_word(before[:-1].rpartition(" ")[2], after) else ""
        last, first = before.rpartition(" ")[2], after.partition(" ")[0]
        is_cut_url = last.endswith("/") and "://" in last and "/" in first and "://" not in first
        is_unspaced = _UNSPACED.match(before[-1]) and _UNSPACED.match(after)
        return "" if is_unspaced or is_cut_url else " "

    def _is_one_word(self, start: str, after: str) -> bool:
        rest = _WORD.match(after)
        if not (rest and start[-1].isalpha()) or "/" in start:
            return False
        head, tail = _WORD.findall(start)[-1].lower(), rest[0].lower()
        if head + tail in self._words:
            return True
        if f"{head}-{tail}" in self._words or "-" in head + tail or head in _PREFIXES:
            return False
        are_words = min(len(head), len(tail)) > 2 and {head, tail} <= self._words
        return not are_words and after[0].isupper() == start[-2:].isupper()
