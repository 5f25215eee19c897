"""Small items into PostgreSQL: `PYTHONPATH=tests python -m benchmarks.postgres [--items N]`.

Starts a server with its default durability. A spider yields the items, so they pass through the
state and the output as in any crawl. The peer is psycopg's own COPY of the same rows, committed in
batches of the same size.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Any

import psycopg

import silkline
from support.postgres_server import PostgresServer
from support.site import Site

_A_PAGE = 1000
_BATCH = 500


def _item(number: int) -> dict[str, Any]:
    price = Decimal(number % 10_000).scaleb(-2)
    return {"sku": number, "name": f"Product {number}", "price": price, "in_stock": number % 3 > 0}


class _Products(silkline.Spider):
    def parse(self, response: silkline.Response) -> Iterator[dict[str, Any]]:
        first = int(response.url.rpartition("/")[2])
        yield from map(_item, range(first, first + _A_PAGE))


def _crawl(site: Site, output: str, items: int) -> float:
    spider = _Products(start_urls=[site.url(f"/{n}") for n in range(0, items, _A_PAGE)])
    with tempfile.TemporaryDirectory() as folder:
        began, state = time.perf_counter(), Path(folder, "state.db")
        report = silkline.crawl(spider, output=output, state=state, delay=0, ignore_walls=True)
        assert (report.healthy, report.written) == (True, items)
        return items / (time.perf_counter() - began)


def _copy(url: str, table: str, items: int) -> float:
    began = time.perf_counter()
    with psycopg.connect(url) as connection:
        columns = "sku bigint PRIMARY KEY, name text, price numeric, in_stock boolean"
        connection.execute(f"CREATE TABLE {table} ({columns})")
        for first in range(0, items, _BATCH):
            with connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for number in range(first, first + _BATCH):
                    copy.write_row(tuple(_item(number).values()))
            connection.commit()
    return items / (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=200_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    items, rounds = options.items // _A_PAGE * _A_PAGE, []
    with closing(PostgresServer()) as server, closing(Site(fallback="")) as site:
        for number in range(options.rounds):
            ours = _crawl(site, f"{server.url}?table=ours_{number}", items)
            assert server.sql(f"SELECT count(*) FROM ours_{number}_latest") == [(items,)]
            rounds.append((ours, _copy(server.url, f"bare_{number}", items)))
            print(f"silkline {ours:,.0f} items a second; bare COPY {rounds[-1][1]:,.0f}")
    share = statistics.median(ours / bare for ours, bare in rounds)
    print(f"Median: {statistics.median(ours for ours, _ in rounds):,.0f}, or {share:.0%} of COPY")


if __name__ == "__main__":
    main()
