from dataclasses import dataclass

import attrs
import pytest
from bson import ObjectId
from scrapy.link import Link
from scrapy.loader import ItemLoader

import scrapy

ROW = "<table><tr><td>one</td><td>two</td></tr></table>"


class Book(scrapy.Item):
    title = scrapy.Field()
    sequel = scrapy.Field()


@dataclass
class Note:
    text: str


@attrs.define
class Price:
    amount: int


@pytest.fixture
def carry(run, site):
    """What a second callback gets of what `make(response)` gave in the first."""

    def carry(make):
        class Carrier(scrapy.Spider):
            name = "carrier"
            got = None

            def parse(self, response):
                value = make(response)
                yield response.follow("/2", self.second, meta={1: value}, cb_kwargs={"it": value})

            def second(self, response, it):
                assert type(response.meta[1]) is type(it)
                self.got = it

        site.routes = {"/": ROW, "/2": ROW}
        run(Carrier, "/")
        return run.adapter.spider.got

    return carry


def test_items_of_every_kind_keep_their_class(carry):
    values = [Book(title="a", sequel=Book(title="b")), Note("c"), Price(4), Link("/d", "e")]
    got = carry(lambda response: values)
    assert got == values
    assert [type(each) for each in (*got, got[0]["sequel"])] == [Book, Note, Price, Link, Book]


def test_a_loader_goes_on_where_it_left_off(carry):
    def begin(response):
        loader = ItemLoader(Book(title="given"), response=response, shelf=3)
        loader.add_xpath("title", "//td[1]/text()")
        return loader

    loader = carry(begin)
    loader.add_xpath("title", "//td[2]/text()")
    assert loader.load_item() == Book(title=["given", "one", "two"])
    assert loader.context["shelf"] == 3


def test_selectors_keep_their_place(carry):
    rows, texts = carry(lambda response: (response.css("tr"), response.css("td::text")))
    assert rows[0].xpath("./td/text()").getall() == texts.getall() == ["one", "two"]


def test_what_cannot_be_stored_is_refused_by_name(carry, silkline):
    assert carry(lambda response: response) is None
    (failure,) = silkline.failures()
    assert "meta[1] cannot be stored: it holds a HtmlResponse" in failure["message"]


def test_an_item_may_hold_what_only_a_database_took(run, site, silkline):
    class Storing(scrapy.Spider):
        name = "storing"

        def parse(self, response):
            yield {"_id": ObjectId("a" * 24), "body": response.body, "tags": {"one"}}

    site.routes["/"] = "é"
    run(Storing, "/")
    assert silkline.items() == [{"_id": "a" * 24, "body": "é", "tags": ["one"]}]
