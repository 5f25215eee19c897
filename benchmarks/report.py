"""The table of medians, in Markdown so that it can go straight into the docs."""

from collections.abc import Mapping, Sequence
from statistics import median

from benchmarks.contenders import ON_REDIS, YARDSTICK
from benchmarks.timing import Timing

_HEAD = ("Contender", "Pages", "Pages/s", "Range", f"Times {YARDSTICK}", "Wall", "CPU", "Peak RSS")


def table(timings: Mapping[str, Sequence[Timing]]) -> str:
    rows = [_row(name, runs, timings.get(YARDSTICK)) for name, runs in timings.items()]
    widths = [max(map(len, column)) for column in zip(_HEAD, *rows, strict=True)]
    rule = ["-" * width for width in widths]
    lines = (" | ".join(map(str.ljust, row, widths)) for row in (_HEAD, rule, *rows))
    return "\n".join(f"| {line} |" for line in lines)


def on_redis(timings: Mapping[str, Sequence[Timing]]) -> str | None:
    """How the two contenders on Redis compare, if both ran."""
    ours, theirs = ON_REDIS
    if ours not in timings or theirs not in timings:
        return None
    return (
        f"{ours} has {_ratio(timings[ours], timings[theirs]):.1f} times the pages/s of {theirs}."
        " Their CPU and memory leave out Redis's."
    )


def _ratio(runs: Sequence[Timing], others: Sequence[Timing]) -> float:
    # Taken round by round, so that a drift in the machine's speed mostly cancels.
    return median(a.rate / b.rate for a, b in zip(runs, others, strict=True))


def _row(name: str, runs: Sequence[Timing], yardstick: Sequence[Timing] | None) -> list[str]:
    rates = [run.rate for run in runs]
    return [
        name,
        f"{runs[0].pages:,}",
        f"{median(rates):,.0f}",
        f"{min(rates):,.0f}-{max(rates):,.0f}",
        f"{_ratio(runs, yardstick):.1f}" if yardstick else "-",
        f"{median(run.seconds for run in runs):.2f} s",
        f"{median(run.cpu_seconds for run in runs):.2f} s",
        f"{median(run.peak_bytes for run in runs) / 1e6:.0f} MB",
    ]
