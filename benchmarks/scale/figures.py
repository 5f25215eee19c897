"""What a row measured, and the table of them all."""

import signal
import sys
from collections.abc import Callable, Iterable
from typing import NamedTuple

from benchmarks.errors import BenchmarkError

_VERDICTS = {True: "met", False: "missed", None: "-"}


class Figure(NamedTuple):
    row: str
    target: str
    measured: str
    met: bool | None  # None where there is no target


def gather(
    names: Iterable[str], measure: Callable[[str], Iterable[Figure]]
) -> tuple[list[Figure], list[str]]:
    """The figures of each named row, and the names of those that failed."""
    # Unwind on a plain kill too, or the servers would be left running.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    figures: list[Figure] = []
    failed = []
    for name in dict.fromkeys(names):
        try:
            figures.extend(measure(name))
        except BenchmarkError as error:
            print(f"{name}: {error}", file=sys.stderr)
            failed.append(name)
        except KeyboardInterrupt:
            sys.exit(130)
    return figures, failed


def table(figures: Iterable[Figure]) -> str:
    lines = [("Row", "Target", "Measured", "Result"), ("---",) * 4]
    lines += [(each.row, each.target, each.measured, _VERDICTS[each.met]) for each in figures]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
