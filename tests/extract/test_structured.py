"""JSON-LD, microdata and Open Graph, as pages really write them."""

from urllib.parse import urljoin

import bson
import msgspec
import pytest

from silkline.extract.document import parse
from silkline.extract.metadata import structured


def read(html, base="http://shop.test/a/"):
    found = structured.read(parse(html), lambda link: urljoin(base, link))
    assert bson.decode(bson.encode(found)) == msgspec.json.decode(msgspec.json.encode(found))
    return found


def block(text, media_type="application/ld+json"):
    return f'<script type="{media_type}">{text}</script>'


def test_a_page_with_none_has_each_key():
    assert read("<p>Silk") == {"json_ld": [], "microdata": [], "open_graph": {}}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('[{"a": 1}, 2, [{"b": 2}], {}]', [{"a": 1}, {"b": 2}]),
        ('{"@graph": [{"a": 1}]}', [{"@graph": [{"a": 1}]}]),
        ('<!-- {"a": 1} -->', [{"a": 1}]),
        ('//<![CDATA[\n{"a": 1}\n//]]>', [{"a": 1}]),
        ('/*<![CDATA[*/{"a": "]]>"}/*]]>*/', [{"a": "]]>"}]),
        ('\ufeff{"a": "b\n\tc"};', [{"a": "b\n\tc"}]),
        ('{"a": 1}, {"b": 2} {"c": 3}', [{"a": 1}, {"b": 2}, {"c": 3}]),
        ('{"a": ["http://b/,]",], // why\n}', [{"a": ["http://b/,]"]}]),
        (r'{"a": "it\'s C:\data \\"}', [{"a": "it's C:\\data \\"}]),
        ("{&quot;a&quot;: 1}", [{"a": 1}]),
        ('{"a": [NaN, -Infinity, 1e999, 1.5]}', [{"a": [None, None, None, 1.5]}]),
        (f'{{"a": [{2**63}, {-(2**63)}]}}', [{"a": [str(2**63), -(2**63)]}]),
        (r'{"\ud83d\u0000": "\ud83d\ude00\ude00\\ud83d"}', [{"\ufffd": "😀\ufffd\\ud83d"}]),
    ],
)
def test_json_ld_is_read_as_written(text, expected):
    assert read(block(text))["json_ld"] == expected


def test_the_type_may_have_a_charset_and_any_case():
    html = block('{"a": 1}', " Application/LD+JSON; charset=utf-8") + block('{"b": 1}', "x/ld+json")
    assert structured.json_ld(parse(html)) == [{"a": 1}]


BAD_BLOCKS = {
    "empty": "",
    "cut": '{"a": "b',
    "quotes": '{"a": "b "c" d"}',
    "open comments": "/* " * 20_000,
    "deep": '{"a":' * 51 + "1" + "}" * 51,
    "very deep": "[" * 100_000,
    "long": '{"a": "' + "x" * 4_000_000 + '"}',
    "large once stored": '{"a": [' + '"",' * 210_000 + "1]}",
}


@pytest.mark.parametrize("name", BAD_BLOCKS)
def test_a_bad_block_costs_only_itself(name):
    html = block('{"a": 1}') + block(BAD_BLOCKS[name]) + block('{"b": 2}')
    assert read(html)["json_ld"] == [{"a": 1}, {"b": 2}]


def test_microdata_has_the_shape_of_json_ld():
    html = """
    <div itemscope itemtype="https://schema.org/Product http://x.test/Hat" itemid="#hat">
      <h1 itemprop="name alternateName name">Silk <b>h</b>at<script>x()</script></h1>
      <img itemprop=image src=1.png><p><a itemprop=image href=/2.png>Two</a></p>
      <div itemprop=offers itemscope itemtype="http://schema.org/Offer">
        <span itemprop=price content=9.50>£9½</span><meta itemprop=currency content=GBP>
        <time itemprop=from datetime=2024-01-02>Today</time><time itemprop=to>2025</time>
        <data itemprop=sku value=7>Seven</data><a itemprop=url href="http://[">Buy</a>
      </div>
      <div itemprop="description @type"><p>Soft</p>Warm</div>
      <div itemscope><i itemprop=name>Apart</i></div>
    </div>"""
    offer = {"@type": "Offer", "price": "9.50", "currency": "GBP", "from": "2024-01-02"}
    assert read(html)["microdata"] == [
        {
            "@type": ["Product", "http://x.test/Hat"],
            "@id": "http://shop.test/a/#hat",
            "name": "Silk hat",
            "alternateName": "Silk hat",
            "image": ["http://shop.test/a/1.png", "http://shop.test/2.png"],
            "offers": {**offer, "to": "2025", "sku": "7", "url": ""},
            "description": "Soft Warm",
        },
        {"name": "Apart"},
    ]


def test_itemref_adds_properties_once_and_in_the_pages_order():
    html = """<p id=a><i itemprop=n>1</i></p>
    <div itemscope itemref="c b a a gone"><i id=b itemprop=n>2</i></div><i id=c itemprop=n>3</i>"""
    assert read(html)["microdata"] == [{"n": ["1", "2", "3"]}]


def test_a_cycle_ends_where_it_would_repeat():
    html = """<p itemscope itemref=a></p><p id=a itemprop=a itemscope itemref=b></p>
    <p id=b itemprop=b itemscope itemref=a><i itemprop=n>1</i></p>"""
    assert read(html)["microdata"] == [{"a": {"b": {"n": "1"}}}]


BAD_ITEMS = {
    "deep": "<div itemprop=a itemscope>" * 2000 + "</div>" * 2000,
    "doubling": '<div itemprop="a b c" itemscope>' * 20 + "</div>" * 20,
    "text in text": "<div itemprop=a>" * 1000 + "word " * 20_000 + "</div>" * 1000,
    "nothing in nothing": "<div itemprop=a>" * 1000 + "<br>" * 3000 + "</div>" * 1000,
}


@pytest.mark.parametrize("name", BAD_ITEMS)
def test_an_item_past_a_limit_costs_only_itself(name):
    good = "<p itemscope><i itemprop=n>1</i></p>"
    html = f"{good}<div itemscope>{BAD_ITEMS[name]}</div>{good}"
    assert read(html)["microdata"] == [{"n": "1"}] * 2


def test_what_is_copied_many_times_stays_in_proportion():
    html = f"<p id=a itemprop=a>{'x' * 50_000}</p>" + "<p itemscope itemref=a></p>" * 1000
    html += "<meta property=og:image content=a>" * 1000
    assert len(msgspec.json.encode(read(html, f"http://a.test/{'x' * 50_000}/"))) < 5_000_000


def test_open_graph():
    html = """<meta property=og:title content=" Hat "><meta name=OG:Title content=Hat>
    <meta property=og:image content=1.png><meta property=og:image content=/2.png>
    <meta property=og:url content="http://["><meta property=og:type content="">
    <meta property=article:tag name=article:tag content=a><meta property=article:tag content=b>
    <meta property=product:price:amount content=9><meta name=twitter:card content=summary>"""
    assert read(html)["open_graph"] == {
        "og:title": "Hat",
        "og:image": ["http://shop.test/a/1.png", "http://shop.test/2.png"],
        "article:tag": ["a", "b"],
        "product:price:amount": "9",
    }
