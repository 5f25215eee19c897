"""Hold whole silkline processes to their targets at scale, on loopback. Needs Linux."""

import argparse
import os
import platform
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.scale import growth, hosts, idle, large_file, queued, redis_cpu, start, straggler
from benchmarks.scale.figures import Figure, gather, table

ROWS: dict[str, Callable[[Path, bool], Iterator[Figure]]] = {
    "hosts": hosts.measure,
    "straggler": straggler.measure,
    "growth": growth.measure,
    "queued": queued.measure,
    "large-file": large_file.measure,
    "start": start.measure,
    "idle": idle.measure,
    "redis-cpu": redis_cpu.measure,
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=ROWS, default=list(ROWS), help="the rows to run (default: all)"
    )
    parser.add_argument(
        "--quick", action="store_true", help="small sizes, which show only that the rows work"
    )
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    if sys.platform != "linux":
        sys.exit("benchmark failed: it needs Linux, for /proc and the whole of 127.0.0.0/8")

    def measure(name: str) -> Iterator[Figure]:
        started = time.monotonic()
        try:
            with tempfile.TemporaryDirectory(prefix="silkline-scale-") as folder:
                yield from ROWS[name](Path(folder), options.quick)
        finally:
            print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)

    figures, failed = gather(options.only, measure)
    print(table(figures))
    print(f"\n{os.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}.")
    if options.quick:
        print("Small sizes: the targets are meant for the full ones.")
    if failed:
        sys.exit(f"benchmark failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
