"""Scores pieces with a sum of small decision trees, learned by `benchmarks/main_text/train.py`."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, partial, reduce
from importlib.resources import files
from itertools import accumulate
from math import exp
from operator import and_, getitem, mul
from typing import Any

import msgspec

from silkline.extract.content.features import Row, Vocabulary

WEIGHTS = "weights.json"
_BITS = 7  # of a leaf's value


class Weights(msgspec.Struct):
    """A tree is a leaf's value, or `[feature, cut, tree for no more than the cut, tree for more]`.

    A cut is an index into that feature's `cuts`. The leaves, in `unit`s, add up to log-odds.
    """

    words: dict[str, float]
    cuts: list[list[int | float]]
    trees: list[Any]
    unit: float
    bias: float


class Scorer:
    """Walks no tree. Each leaf is a bit, and each value of a feature has the set of the leaves
    that it allows, so the intersection of a piece's sets is the leaf that it reaches in each tree.
    """

    def __init__(self, weights: Weights) -> None:
        self.vocabulary = Vocabulary(weights.words)
        self._weights = weights
        self._values: list[int] = []
        self._allowed = [[-1] * (len(cuts) + 1) for cuts in weights.cuts]
        every = sum(map(self._add, weights.trees))
        self._allowed = [[leaves & every for leaves in steps] for steps in self._allowed]
        # The leaves whose value has each binary digit set, to add up many by counting bits.
        self._digits = [
            sum(1 << leaf for leaf, value in enumerate(self._values) if value >> digit & 1)
            for digit in range(_BITS)
        ]

    def _add(self, tree: Any) -> int:
        """Returns the tree's leaves."""
        if isinstance(tree, int):
            self._values.append(tree)
            return 1 << len(self._values) - 1
        feature, cut, lower, higher = tree
        low, high = self._add(lower), self._add(higher)
        allowed = self._allowed[feature]
        for step in range(len(allowed)):
            allowed[step] &= ~(high if step <= cut else low)
        return low | high

    def score(self, features: list[list[Row]]) -> list[float]:
        """How likely each piece is to be content."""
        firsts = accumulate((len(rows[0]) for rows in features), initial=0)
        reached = list(reduce(partial(map, and_), map(self._leaves, features, firsts)))
        worth = [self._weights.unit * (1 << digit) for digit in range(_BITS)]
        digits, bias = self._digits, self._weights.bias
        sums = {
            leaves: sum(map(mul, map(int.bit_count, map(leaves.__and__, digits)), worth), bias)
            for leaves in set(reached)
        }
        return [1 / (1 + exp(-sums[leaves])) for leaves in reached]

    def _leaves(self, rows: list[Row], first: int) -> Iterator[int]:
        cuts, allowed = self._weights.cuts[first:], self._allowed[first:]
        found = {
            row: reduce(and_, map(getitem, allowed, map(bisect_left, cuts, row)))
            for row in set(rows)
        }
        return map(found.__getitem__, rows)


@cache
def shipped() -> Scorer:
    encoded = files(__package__).joinpath(WEIGHTS).read_bytes()
    return Scorer(msgspec.json.decode(encoded, type=Weights))
