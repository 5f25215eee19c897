"""The table of medians, in Markdown so that it can go straight into the docs."""

from collections.abc import Mapping, Sequence
from statistics import median

from benchmarks.contenders import YARDSTICK
from benchmarks.timing import Timing

_HEAD = ("Contender", "Pages", "Pages/s", "Range", f"Times {YARDSTICK}", "Wall", "CPU", "Peak RSS")


def table(timings: Mapping[str, Sequence[Timing]]) -> str:
    rows = [_row(name, runs, timings.get(YARDSTICK)) for name, runs in timings.items()]
    widths = [max(map(len, column)) for column in zip(_HEAD, *rows, strict=True)]
    rule = ["-" * width for width in widths]
    lines = (" | ".join(map(str.ljust, row, widths)) for row in (_HEAD, rule, *rows))
    return "\n".join(f"| {line} |" for line in lines)


def _row(name: str, runs: Sequence[Timing], yardstick: Sequence[Timing] | None) -> list[str]:
    rates = [run.rate for run in runs]
    ratio = "-"
    if yardstick:
        # Taken round by round, so that a drift in the machine's speed mostly cancels.
        ratio = f"{median(a.rate / b.rate for a, b in zip(runs, yardstick, strict=True)):.1f}"
    return [
        name,
        f"{runs[0].pages:,}",
        f"{median(rates):,.0f}",
        f"{min(rates):,.0f}-{max(rates):,.0f}",
        ratio,
        f"{median(run.seconds for run in runs):.2f} s",
        f"{median(run.cpu_seconds for run in runs):.2f} s",
        f"{median(run.peak_bytes for run in runs) / 1e6:.0f} MB",
    ]
