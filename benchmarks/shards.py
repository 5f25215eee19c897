"""What a Cluster spares each primary: `PYTHONPATH=tests python -m benchmarks.shards`.

CPU time is for a real crawl of hosts that link to each other, and memory for a long queue that is
put in through the store. Each figure is the busiest server's, beside a single server's.
"""

import argparse
import asyncio
import logging
import random
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

import redis

from benchmarks.scale.command import crawl
from benchmarks.scale.redis_cpu import cpu_seconds
from benchmarks.scale.sites import page_rate, serve
from silkline.rules import urls
from silkline.rules.job import Job, encode_job
from silkline.rules.shapes import Lead
from silkline.store.protocol import Batch, Entry, Joining, Results, Worker
from silkline.store.redis.replicas import ON_DISK
from silkline.store.sharded import ShardedStore
from support.redis_groups import Cluster
from support.redis_server import RedisServer

_TARGETS = {1: 1.0, 3: 0.45, 6: 0.25}  # by the number of primaries
_HOSTS, _BATCH, _URL_LENGTH = 1000, 1000, 52


@contextmanager
def _servers(primaries: int) -> Iterator[tuple[str, list[redis.Redis]]]:
    with tempfile.TemporaryDirectory(prefix="silkline-redis-") as folder:
        if primaries == 1:
            with closing(RedisServer(Path(folder))) as server:
                yield server.url, [server.client]
        else:
            with closing(Cluster(Path(folder), primaries=primaries, replicas=False)) as cluster:
                for server in cluster.servers:  # as by default; they gossip less often then
                    server.client.config_set("cluster-node-timeout", 15_000)
                yield cluster.url, [server.client for server in cluster.servers]


def _cpu(primaries: int, pages: int, options: list[str]) -> tuple[float, float]:
    """The busiest server's microseconds for a page, and the crawl's pages a second."""
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(Path(folder), _HOSTS, pages) as sites,
        _servers(primaries) as (url, clients),
    ):
        before = [*map(cpu_seconds, clients)]
        seeds = (f"{origin}/linked/0" for origin in sites.origins)
        crawl(Path(folder), *seeds, "--scope", "any", "--name", "shards", *options, state=url)
        most = max(cpu_seconds(c) - was for c, was in zip(clients, before, strict=True))
        return most / (_HOSTS * pages) * 1e6, page_rate(sites.take_hits(), _HOSTS * pages)


def _entry(chance: random.Random) -> Entry:
    """A link of a site crawl. Its URL and its referrer's end in words that share nothing."""
    host = f"shop{chance.randrange(_HOSTS)}.example.com"
    url, referrer = (f"https://{host}/p/{chance.randbytes(20).hex()}"[:_URL_LENGTH] for _ in "12")
    job = Job(url, f"https://{host}/", referrer=referrer, lead=Lead())
    return Entry(urls.fingerprint(url), f"https://{host}", host, encode_job(job), depth=2)


async def _queue(url: str, count: int) -> None:
    store, chance = ShardedStore(url, "shards"), random.Random(1)
    await store.join(Joining(Worker("worker", "machine", 0), "run", b"crawl", by_depth=True))
    for _ in range(count // _BATCH):
        await store.settle(Batch(seeds=Results(entries=[_entry(chance) for _ in range(_BATCH)])))
    for _ in range(int(40 * ON_DISK)):  # shards keep what they have sent for some seconds
        turn = await store.settle(Batch())
        await asyncio.sleep(0.1)
    assert turn.totals.pending == count
    await store.close()


def _memory(primaries: int, count: int) -> float:
    """The busiest server's bytes for a pending request."""
    with _servers(primaries) as (url, clients):
        before = [client.info()["used_memory"] for client in clients]
        asyncio.run(_queue(url, count))
        after = [client.info()["used_memory"] for client in clients]
        return max(now - was for now, was in zip(after, before, strict=True)) / count


def _share(figures: dict[int, float], primaries: int) -> str:
    share = figures[primaries] / figures[1]
    return f"{share:.0%}" + ("" if share <= _TARGETS[primaries] else ", MISSED")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=40, help="on each host")
    parser.add_argument("--pending", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("options", nargs="*", help="for the crawl, after --")
    given = parser.parse_args()
    logging.getLogger("silkline").setLevel(logging.ERROR)

    rounds = [
        {n: _cpu(n, given.pages, given.options) for n in _TARGETS} for _ in range(given.rounds)
    ]
    cpu = {n: median(each[n][0] for each in rounds) for n in _TARGETS}
    memory = {n: _memory(n, given.pending) for n in _TARGETS}
    print("| Primaries | Target | µs a page | Share | Bytes a request | Share | Pages/s |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    for n, target in _TARGETS.items():
        print(
            f"| {n} | {target:.0%} | {cpu[n]:.0f} | {_share(cpu, n)} | {memory[n]:.1f}"
            f" | {_share(memory, n)} | {median(each[n][1] for each in rounds):,.0f} |"
        )


if __name__ == "__main__":
    main()
