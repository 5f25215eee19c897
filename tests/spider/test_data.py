"""Items and `cb_kwargs`: what is stored keeps its meaning, and the rest is refused by name."""

import enum
import traceback
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

import msgspec
import pytest

from silkline import Request, Spider


@dataclass(frozen=True)
class Record:
    day: date
    price: Any


class Struct(msgspec.Struct):
    day: date
    price: Decimal


class Row(msgspec.Struct, array_like=True):
    n: int


class Pair(NamedTuple):
    left: int
    right: tuple


class Access(enum.Flag):
    READ = 1
    WRITE = 2


FIELDS = {"day": date(2024, 2, 29), "price": Decimal("0.10")}


@pytest.fixture(autouse=True)
def _any_page(site):
    site.fallback = "<h1>Hi</h1>"


def test_cb_kwargs_arrive_with_their_types(run):
    sent = {
        "plain": [None, True, 1, 2**80, 1.5, "é", b"\xff", ["list", 1]],
        "containers": ((1, 2), {3}, frozenset({4}), {(5, 6): {7: []}}),
        "times": [datetime(2024, 1, 2, 3, 4, 5, 6, UTC), time(1, 2), timedelta(-1, 2, 3)],
        "others": [UUID(int=1), Path("a/b"), Access.READ | Access.WRITE, Pair(1, (2,))],
        "records": [Record(**FIELDS), Struct(**FIELDS)],
    }
    received = []

    class Carrier(Spider):
        def parse(self, response):
            yield response.follow("/next", self.take, cb_kwargs=sent)

        def take(self, response, **arguments):
            received.append(arguments)

    run(Carrier, "/")
    assert repr(received) == repr([sent])


@pytest.mark.parametrize("style", ["plain", "async"])
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda r: r.follow("/x", cb_kwargs={"page": r}), "cb_kwargs['page']"),
        (lambda r: r.follow("/x", cb_kwargs={"h": [r.css("h1")]}), "cb_kwargs['h']"),
        (lambda r: r.follow("/x", cb_kwargs={"s": "\ud800"}), "cb_kwargs['s']"),
        (lambda r: Request(r.url + "x", lambda _: None), "must be a method"),
        (lambda r: {"title": r.css("h1")}, "did you forget .get()?"),
        (lambda r: Record(date.min, object()), "field 'price'"),
        (lambda r: Row(1), "no named fields"),
        (lambda r: r.follow_all(), "yield from"),
    ],
)
def test_what_cannot_be_stored_is_refused_at_the_yield(run, make, message, style):
    errors = []

    class Careless(Spider):
        def parse(self, response):
            yield make(response)

        def on_error(self, failure):
            errors.append(failure.error)

    class AsyncCareless(Careless):
        async def parse(self, response):
            yield make(response)

    assert run(Careless if style == "plain" else AsyncCareless, "/").exit_code == 1
    assert message in str(errors[0])
    assert "yield make(response)" in "".join(traceback.format_exception(errors[0]))


def test_every_kind_of_item_gives_the_same_json(silkline, run):
    class Kinds(Spider):
        def parse(self, response):
            return [FIELDS, Record(**FIELDS), Struct(**FIELDS)]

    run(Kinds, "/")
    assert silkline.items() == [{"day": "2024-02-29", "price": "0.10"}] * 3


def test_a_pydantic_model_is_an_item_and_an_argument(silkline, run, monkeypatch):
    pydantic = pytest.importorskip("pydantic")
    model = pydantic.create_model("Model", __module__="__main__", day=date, price=Decimal)
    monkeypatch.setattr("__main__.Model", model, raising=False)

    class Models(Spider):
        def parse(self, response, item=None):
            yield item or response.follow("/next", cb_kwargs={"item": model(**FIELDS)})

    run(Models, "/")
    assert silkline.items() == [{"day": "2024-02-29", "price": "0.10"}]


def test_process_item_changes_or_drops(silkline, run):
    class Picky(Spider):
        def parse(self, response):
            yield from ({"n": n} for n in range(4))

        async def process_item(self, item):
            return {"n": -item["n"]} if item["n"] % 2 else None

    assert run(Picky, "/").counters["items/dropped"] == 2
    assert silkline.items() == [{"n": -1}, {"n": -3}]
