"""What a seen URL costs in Redis: `python -m benchmarks.redis_memory [--urls N]`.

Starts a `redis-server` with its default settings, then queues, leases and settles every URL through
the real store. The figure is the growth of `used_memory`, once the queue is empty again.
"""

import argparse
import asyncio
import logging
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

import redis

from silkline.rules import urls
from silkline.store.protocol import (
    Batch,
    Done,
    Entry,
    Joining,
    OriginUpdate,
    Results,
    Settlement,
    Worker,
)
from silkline.store.redis import RedisStore

_HOST, _ORIGIN = "shop.test", "https://shop.test"
_BATCH = 1000


@contextmanager
def _server() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
            try:
                while process.poll() is None and not _listens(port):
                    time.sleep(0.01)
                yield f"redis://127.0.0.1:{port}/0"
            finally:
                process.kill()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _entry(number: int) -> Entry:
    url = f"{_ORIGIN}/catalogue/product-{number}/index.html"
    return Entry(urls.fingerprint(url), _ORIGIN, _HOST, url.encode())


async def _visit(url: str, count: int) -> int:
    """Returns how many of the URLs were fetched, which is all unless two share a fingerprint."""
    store = RedisStore(url, "memory")
    await store.join(Joining(Worker("worker", "machine", 0), "run", b"crawl"))
    is_open = OriginUpdate(_ORIGIN, _HOST, None, b"", open_for=1e6, good=True)
    for first in range(0, count, _BATCH):
        entries = [_entry(number) for number in range(first, min(first + _BATCH, count))]
        await store.settle(Batch(seeds=Results(entries=entries)))
        turn = await store.settle(Batch(updates=[is_open], want=_BATCH, per_host=_BATCH))
        ended = [Settlement(each.key, each.token, Done(Results()), 0.0) for each in turn.leases]
        turn = await store.settle(Batch(ended))
    await store.close()
    return turn.totals.done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=1_000_000)
    count = parser.parse_args().urls
    logging.getLogger("silkline").setLevel(logging.ERROR)  # this server needs no persistence
    with _server() as url, redis.Redis.from_url(url) as client:
        before = client.info()
        done = asyncio.run(_visit(url, count))
        after = client.info()
        print(f"Redis {after['redis_version']}, {after['mem_allocator']}")
        print(f"{done:,} of {count:,} URLs done, in {client.dbsize():,} keys")
    for figure in "used_memory", "used_memory_rss":
        print(f"{figure}: {(after[figure] - before[figure]) / count:.1f} bytes a URL")
    pairs = count * (count - 1) / 2
    print(f"expected collisions of fingerprints: {pairs / 256**urls.KEY_BYTES:.1e}")


if __name__ == "__main__":
    main()
