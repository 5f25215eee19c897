"""Decimals, dates and times have their own types wherever a format has them."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal

import msgspec
import pyarrow.parquet as pq
import pydantic
import pytest
from bson import Decimal128

from silkline import Spider
from silkline.outputs.typed_values import kinds_in
from support.readers import FILES
from support.site import hub, page

NOON = datetime(2026, 5, 1, 12, tzinfo=UTC)
LONG = Decimal("1234567890.123456789012345678901234567890")
ITEMS = [
    {"price": Decimal("9.50"), "long": LONG, "at": NOON, "day": date(2026, 5, 1), "sku": "10.00"},
    {"price": Decimal("10.00"), "clock": time(9, 30), "past": [None, Decimal("1.5")], "odd": NOON},
    {"price": 7, "fine": NOON.replace(microsecond=1), "odd": "never", "nan": Decimal("NaN")},
]


class Things(Spider):
    def parse(self, response):
        yield from ITEMS


def test_each_format_has_what_it_can(run, site, collection, cli):
    site.routes["/"] = page()
    run(Things, "/", output=["pages.jsonl", "a.sqlite", collection.url])
    cli.run("export", "-o", "a.parquet")
    assert cli.items()[0]["price"] == "9.50"
    with closing(sqlite3.connect("a.sqlite")) as database:
        found = database.execute("SELECT min(price), max(price), max(long), max(sku) FROM items")
        assert found.fetchall() == [(7, 10.0, str(LONG), "10.00")]
    rows = pq.read_table("a.parquet").to_pylist()
    as_text = [{}, {"odd": "2026-05-01T12:00:00Z"}, {"nan": "NaN"}]
    assert [{k: v for k, v in row.items() if v is not None} for row in rows] == [
        item | other for item, other in zip(ITEMS, as_text, strict=True)
    ]
    first, second, third = collection.documents()
    assert (first["price"], second["past"]) == (Decimal128("9.50"), [None, Decimal128("1.5")])
    assert (first["at"].hour, first["long"]) == (12, str(LONG))
    assert third["fine"] == "2026-05-01T12:00:00.000001Z"


@dataclass
class Plain:
    unit_price: Decimal


class Model(pydantic.BaseModel):
    unit_price: Decimal


class Renamed(msgspec.Struct, rename="camel"):
    unit_price: Decimal


@pytest.mark.parametrize(
    ("kind", "name"), [(Plain, "unit_price"), (Model, "unit_price"), (Renamed, "unitPrice")]
)
def test_a_class_of_item_tells_its_kinds(kind, name):
    assert kinds_in({"offer": kind(unit_price=Decimal(1)), "n": [1]}) == {
        "offer": {name: "decimal"}
    }


@pytest.mark.parametrize("output", [*FILES, "folder/"])
def test_a_lost_state_takes_its_baseline_from_the_output(site, cli, output):
    command = "crawl", site.url(), "-o", output, "--delay", 0
    site.routes = hub(18, text="one\ntwo")
    cli.run(*command)
    site.routes = {"/": page()}
    for _ in range(2):
        result = cli.run(*command, "--state", "new.db", "--overwrite", "--again", exits=1)
        assert "1 items, down from 18" in result.stderr
