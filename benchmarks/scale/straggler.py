"""What fast hosts lose to one slow or paused host with a long queue."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.errors import BenchmarkError
from benchmarks.scale import backlog
from benchmarks.scale.command import crawl
from benchmarks.scale.figures import Figure
from benchmarks.scale.sites import page_rate, serve

_FAST_HOSTS = 32
_STRAGGLERS = ("slow", "paused")
_CASES = ("alone", *_STRAGGLERS)


def measure(folder: Path, quick: bool) -> Iterator[Figure]:
    queued, pages, rounds = (20_000, 50, 1) if quick else (1_000_000, 300, 11)
    rates: dict[str, list[float]] = {case: [] for case in _CASES}
    # Each case keeps its state from round to round, and each round brings new fast hosts.
    with serve(folder, 1 + _FAST_HOSTS * rounds, pages) as sites:
        straggler, *fast = sites.origins
        for case in _STRAGGLERS:
            crawl(folder / case, f"{straggler}/0", "--max-pages", "1", "--delay", "0")
            backlog.queue(folder / case, [straggler], case, queued)
        sites.take_hits()
        for number in range(rounds):
            seeds = [f"{origin}/0" for origin in fast[number::rounds]]
            limit = str(_FAST_HOSTS * pages)
            for case in reversed(_CASES) if number % 2 else _CASES:
                crawl(folder / case, *seeds, "--delay", "0", "--max-pages", limit)
                hits = sites.take_hits()
                others = [hit for hit in hits if not hit.path.startswith(f"/{case}/")]
                if case != "alone" and not number and len(others) == len(hits):
                    raise BenchmarkError(f"the {case} host was never asked")
                # The limit holds the last pages back while the slow host's are in flight.
                rates[case].append(page_rate(others[: len(others) * 95 // 100]))
    for case in _STRAGGLERS:
        # Taken round by round, so that a drift in the machine's speed mostly cancels.
        loss = 1 - median(a / b for a, b in zip(rates[case], rates["alone"], strict=True))
        yield Figure(
            f"One {case} host with {queued:,} URLs queued",
            f"the {_FAST_HOSTS} others lose under 10%",
            f"they {'lose' if loss > 0 else 'gain'} {abs(loss):.0%}:"
            f" {median(rates[case]):,.0f} pages/s, and {median(rates['alone']):,.0f} alone",
            loss < 0.1,
        )
