"""Measure the rendering of JavaScript, over all processes, on loopback. Needs Linux."""

import argparse
import os
import platform
import sys

from benchmarks.render import parts
from benchmarks.render.crawls import CONTENDERS
from benchmarks.scale.figures import gather, table

PARTS = {"race": parts.race, "memory": parts.memory, "manuals": parts.overhead}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.render", description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        default=["race"],
        metavar="PART",
        help="race: a React site, against scrapy-playwright (the default); memory: one long crawl"
        " of it; manuals: static pages, with and without --render auto",
    )
    parser.add_argument(
        "--only",
        nargs="+",
        choices=CONTENDERS,
        default=list(CONTENDERS),
        help="the contenders in the race (default: both)",
    )
    parser.add_argument(
        "--pages", type=int, help="product pages (default: 100 for race, 1000 for memory)"
    )
    parser.add_argument("--rounds", type=int, default=3, help="runs of each (default: 3)")
    options = parser.parse_args()
    if not set(options.parts) <= PARTS.keys():
        parser.error(f"the parts are {', '.join(PARTS)}")
    if options.rounds < 1 or (options.pages is not None and options.pages < 1):
        parser.error("--rounds and --pages must be at least 1")
    return options


def main() -> None:
    options = parse_options()
    if sys.platform != "linux":
        sys.exit("benchmark failed: it needs Linux, for /proc and to adopt orphaned processes")
    figures, failed = gather(options.parts, lambda name: PARTS[name](options))
    if figures:
        print(table(figures))
        machine = f"{os.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}"
        print(f"\nMedians; rounds: {options.rounds}; {machine}.")
        print("CPU and memory are of all processes, from start-up to exit.")
    if failed:
        sys.exit(f"benchmark failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
