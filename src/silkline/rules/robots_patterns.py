"""Finds the rule of a robots.txt that decides a path, without trying every rule.

A rule is one string: its pattern, a space, and its rank. Sorted, the rules that begin alike are
neighbours, so the list serves as a trie, and it needs no object or index for each rule.
"""

from bisect import bisect_left
from collections.abc import Sequence

MAX_STEPS = 5000  # for one URL, and `_STEPS_A_CHARACTER` more for its length
_STEPS_A_CHARACTER = 10
_FEW = 8  # rules, which are quicker to try than to narrow down
_LAST = "\x7f"  # sorts after every character of a pattern


def rank(length: int, allows: bool) -> int:
    """The longest pattern wins, and `Allow` wins a tie."""
    return 2 * length + allows


def signs(rules: Sequence[str]) -> list[str]:
    """A path that has none of these in it is allowed."""
    pairs = (rule.split(" ") for rule in rules)
    forbidden = (pattern for pattern, its_rank in pairs if not int(its_rank) % 2)
    return [max(pattern.removesuffix("$").split("*"), key=len) for pattern in forbidden]


def allows(rules: Sequence[str], path: str) -> bool:
    """A path that takes too many steps to judge is not allowed."""
    return _Search(rules, path).allows()


class _Search:
    """Follows the path through the rules, and after each `*` follows every remainder of it."""

    def __init__(self, rules: Sequence[str], path: str) -> None:
        self._rules = rules
        self._path = path
        self._best = rank(0, allows=True)
        self._steps = MAX_STEPS + _STEPS_A_CHARACTER * len(path)
        self._spans: dict[str, tuple[int, int] | None] = {}  # of the beginnings that were reached
        self._stars: list[tuple[str, int]] = []  # each with the first place that it was reached at

    def allows(self) -> bool:
        if self._reach("", 0, 0, len(self._rules)):
            self._follow("", 0)
        while self._stars and self._steps > 0:
            beginning, first = self._stars.pop()
            for at in range(first, len(self._path)):
                self._follow(beginning, at)
        return self._steps > 0 and bool(self._best % 2)

    def _follow(self, beginning: str, at: int) -> None:
        path, spans = self._path, self._spans
        span = spans[beginning]
        while span and at < len(path) and self._steps > 0:
            beginning, at = beginning + path[at], at + 1
            self._steps -= 1
            span = spans[beginning] if beginning in spans else self._reach(beginning, at, *span)

    def _reach(self, beginning: str, at: int, low: int, high: int) -> tuple[int, int] | None:
        """The span of the rules that begin so, unless they are few and have now been tried."""
        low = bisect_left(self._rules, beginning, low, high)
        high = bisect_left(self._rules, beginning + _LAST, low, high)
        span = (low, high) if high - low > _FEW else None
        self._spans[beginning] = span
        # A space and `$` sort first, so the two rules that may end here lead the span.
        for rule in self._rules[low : low + 2 if span else high]:
            self._try(rule)
        if span and beginning[-1:] != "*" and self._reach(beginning + "*", at, low, high):
            self._stars.append((beginning + "*", at))
        return span

    def _try(self, rule: str) -> None:
        self._steps -= 1
        if len(rule) < 2 * len(self._path) + 16:  # a longer one cannot match, whatever its stars
            pattern, _, its_rank = rule.partition(" ")
            self._steps -= pattern.count("*") // 8
            if _matches(pattern, self._path):
                self._best = max(self._best, int(its_rank))


def _matches(pattern: str, path: str) -> bool:
    """A path holds no `$` of its own, so one after it is what the pattern's has to match."""
    path += "$"
    first, *others = pattern.split("*")
    if not path.startswith(first):
        return False
    at = len(first)
    for part in others:
        if (at := path.find(part, at)) < 0:
            return False
        at += len(part)
    return True
