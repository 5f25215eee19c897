"""Rates over time, as the coordinates of a small SVG chart."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from silkline.store.protocol import Sample

WIDTH, HEIGHT = 600, 120
_POINTS = 120


@dataclass(frozen=True)
class Chart:
    """One rate over time. `top` is the value at the upper edge."""

    line: str  # steps, as SVG points
    top: float
    peak: float
    last: float
    seconds: float


def chart(samples: Sequence[Sample], figure: Callable[[Sample], int]) -> Chart | None:
    """None until there are two samples."""
    # Counted from the end, so that the last one is always kept.
    kept = samples[::-1][:: math.ceil(len(samples) / _POINTS) or 1][::-1]
    spans = [(a, b) for a, b in pairwise(kept) if b.time > a.time]
    if not spans:
        return None
    rates = [max(0, figure(b) - figure(a)) / (b.time - a.time) for a, b in spans]
    began, seconds, top = kept[0].time, kept[-1].time - kept[0].time, _round_up(max(rates))
    points = (
        f"{(end.time - began) / seconds * WIDTH:.1f},{HEIGHT * (1 - rate / top):.1f}"
        for span, rate in zip(spans, rates, strict=True)
        for end in span
    )
    return Chart(" ".join(points), top, max(rates), rates[-1], seconds)


def _round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(value or 1))
    return next(unit * step for step in (1, 2, 5, 10, 20) if unit * step >= value * 1.05)
