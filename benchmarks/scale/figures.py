"""What a row measured, and the table of them all."""

from collections.abc import Iterable
from typing import NamedTuple

_VERDICTS = {True: "met", False: "missed", None: "-"}


class Figure(NamedTuple):
    row: str
    target: str
    measured: str
    met: bool | None  # None where there is no target


def table(figures: Iterable[Figure]) -> str:
    lines = [("Row", "Target", "Measured", "Result"), ("---",) * 4]
    lines += [(each.row, each.target, each.measured, _VERDICTS[each.met]) for each in figures]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
