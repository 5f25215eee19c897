"""Redis's own CPU time for each page, and from that the most that one server could coordinate.

A worker at full speed settles many pages in each call, and a paced one few, so both are measured.
"""

from collections.abc import Iterator
from pathlib import Path

import redis

from benchmarks.scale.command import FULL_SPEED, crawl
from benchmarks.scale.figures import Figure
from benchmarks.scale.sites import page_rate, serve
from benchmarks.servers import fresh_redis


def measure(folder: Path, quick: bool) -> Iterator[Figure]:
    for name, hosts, pages, pace in (
        ("one host at full speed", 1, 2000 if quick else 20_000, FULL_SPEED),
        ("200 hosts at the default pace", 200, 8 if quick else 40, ()),
    ):
        with (
            serve(folder, hosts, pages) as sites,
            fresh_redis() as url,
            redis.Redis.from_url(url) as client,
        ):
            before = cpu_seconds(client)
            crawl(folder / str(hosts), *sites.seeds, *pace, state=url)
            each = (cpu_seconds(client) - before) / (hosts * pages)
            rate = page_rate(sites.take_hits(), hosts * pages)
        yield Figure(
            f"Redis's CPU time, {name}",
            "-",
            f"{each * 1e6:.0f} µs a page at {rate:,.0f} pages/s;"
            f" by extrapolation, {round(1 / each, -2):,.0f} pages/s for one server",
            None,
        )


def cpu_seconds(client: redis.Redis) -> float:
    used = client.info("cpu")
    return used["used_cpu_user"] + used["used_cpu_sys"]
