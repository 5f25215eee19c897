"""Time whole crawls of the PostgreSQL and Python manuals, served by nginx on loopback."""

import argparse
import os
import platform
import signal
import sys

from benchmarks import manuals
from benchmarks.contenders import CONTENDERS
from benchmarks.errors import BenchmarkError
from benchmarks.referee import Referee
from benchmarks.report import comparisons, table
from benchmarks.servers import Site
from benchmarks.timing import Timing, time_crawl


def race(site: Site, names: list[str], rounds: int) -> dict[str, list[Timing]]:
    referee = Referee(site.url)
    timings: dict[str, list[Timing]] = {name: [] for name in names}
    for number in range(1, rounds + 1):
        # Every other round runs backwards, so that no contender always goes first.
        for name in names if number % 2 else reversed(names):
            timing, urls = time_crawl(name, site.url)
            referee.check(name, urls, site.take_hits())
            timings[name].append(timing)
            print(f"round {number}: {name}, {timing.rate:,.0f} pages/s", file=sys.stderr)
    return timings


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        choices=CONTENDERS,
        default=list(CONTENDERS),
        help="the contenders to run (default: all)",
    )
    parser.add_argument("--rounds", type=int, default=3, help="runs of each (default: 3)")
    parser.add_argument(
        "--serve", action="store_true", help="print the site's URL and serve it until Ctrl-C"
    )
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


def main() -> None:
    options = parse_options()
    # Unwind on a plain kill too, or the servers would be left running.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        with manuals.serve() as site:
            if options.serve:
                print(site.url, flush=True)
                print(f"access log: {site.access_log}", file=sys.stderr)
                signal.pause()
                return
            timings = race(site, list(dict.fromkeys(options.only)), options.rounds)
    except BenchmarkError as error:
        sys.exit(f"benchmark failed: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    print(table(timings), "", *comparisons(timings), sep="\n")
    machine = f"{os.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}"
    print(f"\nMedians; rounds: {options.rounds}; {machine}.")
    print("Every run wrote the same pages and asked for each once. Redis's own costs are left out.")


if __name__ == "__main__":
    main()
