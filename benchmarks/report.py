"""The table of medians, in Markdown so that it can go straight into the docs."""

from collections.abc import Mapping, Sequence
from statistics import median

from benchmarks.contenders import CEILING, RIVALS, YARDSTICK
from benchmarks.timing import Timing

_HEAD = (
    "Contender",
    "Pages",
    "Pages/s",
    "Range",
    f"Times {YARDSTICK}",
    f"Of {CEILING}",
    "Wall",
    "CPU",
    "Peak RSS",
)


def table(timings: Mapping[str, Sequence[Timing]]) -> str:
    rows = [_row(name, timings) for name in timings]
    widths = [max(map(len, column)) for column in zip(_HEAD, *rows, strict=True)]
    rule = ["-" * width for width in widths]
    lines = (" | ".join(map(str.ljust, row, widths)) for row in (_HEAD, rule, *rows))
    return "\n".join(f"| {line} |" for line in lines)


def comparisons(timings: Mapping[str, Sequence[Timing]]) -> list[str]:
    """Of each pair of rivals that both ran."""
    return [
        f"{ours} has {_ratio(timings[ours], timings[theirs]):.2f} times the pages/s of {theirs}."
        for ours, theirs in RIVALS
        if ours in timings and theirs in timings
    ]


def _ratio(runs: Sequence[Timing], others: Sequence[Timing]) -> float:
    # Taken round by round, so that a drift in the machine's speed mostly cancels.
    return median(a.rate / b.rate for a, b in zip(runs, others, strict=True))


def _row(name: str, timings: Mapping[str, Sequence[Timing]]) -> list[str]:
    runs, yardstick, ceiling = timings[name], timings.get(YARDSTICK), timings.get(CEILING)
    rates = [run.rate for run in runs]
    return [
        name,
        f"{runs[0].pages:,}",
        f"{median(rates):,.0f}",
        f"{min(rates):,.0f}-{max(rates):,.0f}",
        f"{_ratio(runs, yardstick):.1f}" if yardstick else "-",
        f"{_ratio(runs, ceiling):.0%}" if ceiling else "-",
        f"{median(run.seconds for run in runs):.2f} s",
        f"{median(run.cpu_seconds for run in runs):.2f} s",
        f"{median(run.peak_bytes for run in runs) / 1e6:.0f} MB",
    ]
