"""A page's author and dates: its own, and never made up."""

import json

import pytest

from silkline.extract.document import parse
from silkline.extract.metadata import dates, summary

HEAD = '<title>Silk hats | Shop</title><link rel=canonical href="http://shop.test/hats/">'
MAY, JUNE = "2024-05-01", "2024-06-02"
ADA = {"author": {"name": "Ada"}, "datePublished": MAY, "dateModified": JUNE}
BOB = {"author": "Bob", "datePublished": "2020-01-01", "dateModified": "2020-01-02"}
BY_BOB = "<a rel=author href=/bob>Bob</a><time class='published updated'>2020-01-01</time>"
NOTHING = (None, None, None)


def said(html):
    found = summary.Metadata(parse(HEAD + html))
    return found.author, found.published, found.modified


def ld(*entities):
    return f"<script type=application/ld+json>{json.dumps({'@graph': entities})}</script>"


def meta(name, *contents):
    return "".join(f'<meta name="{name}" content="{content}">' for content in contents)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("2024-5-1", MAY),
        ("2024-05-01-05:00", MAY),
        ("2024-05-01T25:00", MAY),
        ("2024-05-01T10:20:30.123Z", f"{MAY}T10:20:30+00:00"),
        ("2024/05/01 00:00", f"{MAY}T00:00:00"),
        ("2024-05-01 10:20:30 -0330", f"{MAY}T10:20:30-03:30"),
        ("20240501T102030+02", f"{MAY}T10:20:30+02:00"),
        ("Wed, 01 May 2024 10:20:30 GMT", f"{MAY}T10:20:30+00:00"),
        ("Wed May 1 10:20:30 CEST 2024", f"{MAY}T10:20:30+02:00"),
        ("May 1st, 2024 at 12:20 a.m. IST", f"{MAY}T00:20:00"),
        ("5/21/2024 4:28 PM", "2024-05-21T16:28:00"),
        ("21/5/2024", "2024-05-21"),
        ("1. Mai 2024", MAY),
        ("1 de mayo de 2024", MAY),
        ("01.05.2024", MAY),
        ("2024年5月1日", MAY),
        ("1714558830", f"{MAY}T10:20:30+00:00"),
    ],
)
def test_dates_become_iso_8601(written, expected):
    assert dates.iso(written) == expected


@pytest.mark.parametrize(
    "written",
    [
        *("", "yesterday", "2024", "May 2024", "01/05/2024", "2023-02-29", "{{date}}"),
        *("0000-00-00", "0001-01-01T00:00:00", "1970-01-01T01:00:00+01:00", "9999-12-31"),
    ],
)
def test_what_is_no_date_gives_way(written):
    html = ld({"@type": "Article", "datePublished": written})
    assert said(html + meta("DC.date", written, MAY)) == (None, MAY, None)


OWN = {
    "article": ld({"@type": ["Thing", "NewsArticle"], **ADA}) + meta("author", "Bob"),
    "article before page": ld({"@type": "WebPage", **BOB}, {"@type": "BlogPosting", **ADA}),
    "main entity": ld({"@type": "QAPage", "mainEntity": {"@type": "Question", **ADA}}),
    "reference": ld(
        {"@type": "Article", **ADA, "author": {"@id": "#a"}}, {"@id": "#a", "name": "Ada"}
    ),
    "among others": ld(
        *({"@type": kind, **BOB} for kind in ("Comment", "Review", "ImageObject", "VideoObject")),
        {"@type": "Article", "url": "/socks", "headline": "Socks", **BOB},
        {"@type": "Article", "mainEntityOfPage": {"@id": "https://shop.test/hats"}, **ADA},
    ),
    "critic's review": ld({"@type": "Review", "name": "Silk hats", **ADA}),
    "meta": meta("article:author", "https://social.test/ada", "Ada")
    + meta("article:published_time", MAY)
    + meta("dcterms.modified", JUNE),
    "microdata": f"""<div itemscope itemtype=https://schema.org/Article><h1>Silk hats</h1>
        <div itemprop=comment itemscope itemtype=https://schema.org/Comment>
        <b itemprop=author>Bob</b><meta itemprop=datePublished content=2020-01-01></div>
        <p itemprop=author itemscope><!-- -->Our own <b itemprop=name>Ada</b></p>
        <meta itemprop=datePublished content={MAY}><i itemprop=dateModified>{JUNE}</i></div>""",
    "microformats": f"""<div class=h-entry><a class="p-author h-card">Ada</a>
        <time class=dt-published>{MAY}</time><abbr class=updated title={JUNE}>Now</abbr></div>""",
    "byline": f"""<aside>{BY_BOB}</aside><div class=with-sidebar><article><header><h1>Silk hats</h1>
        <a rel=author>By Ada</a><p><time datetime={MAY}>Wed</time>
        <p>Updated <time datetime={JUNE}>Sun</time></header><ol id=comments><li>{BY_BOB}</ol>
        </article><article><h2><a href=/socks>Socks</a></h2>{BY_BOB}</article></div>""",
}


@pytest.mark.parametrize("name", OWN)
def test_the_pages_own_are_found(name):
    assert said(OWN[name]) == ("Ada", MAY, JUNE)


NOT_OWN = {
    "customer's review": ld(
        {"@type": "Product", "offers": {}, "review": {"@type": "Review", **BOB}},
        {"@type": "Review", "name": "Silk hats", **BOB},
    ),
    "book": ld({"@type": "Book", "name": "Silk hats", **BOB}),
    "teaser": ld({"@type": "Article", "url": "/socks", **BOB}),
    "teasers": ld(*({"@type": "Article", "headline": each, **BOB} for each in ("Socks", "Ties"))),
    "odd values": ld({"@type": "Article", "author": [1, [None], {"@id": []}], "dateCreated": {}}),
    "listing": "<h1>Silk hats</h1>" + f"<article>{BY_BOB}</article>" * 2,
    "lone teaser": f"<h1>Silk hats</h1><article><h2><a href=/b>B</a></h2>{BY_BOB}</article>",
    "footer": f"<h1>Silk hats</h1><footer>{BY_BOB}</footer>",
    "running text": f"<article><h1>Silk hats</h1><p>We open on <time>{MAY}</time>.</article>",
    "many dates": f"<p><time pubdate>{MAY}</time><p><time pubdate>{JUNE}</time>",
    "nested": "<article class='author vcard published'><time>" * 2000,
}


@pytest.mark.parametrize("name", NOT_OWN)
def test_those_of_other_things_are_not(name):
    assert said(NOT_OWN[name]) == NOTHING


@pytest.mark.parametrize(
    ("author", "expected"),
    [
        (["Ada", {"name": "ada"}, {"givenName": "Bob", "familyName": "Lee"}], "Ada, Bob Lee"),
        ({"name": {"@value": "By  Ada O&#39;Lee"}}, "Ada O'Lee"),
        ('<a href="/ada">Ada</a> (ada@shop.test)', "Ada"),
        ("Von Trapp", "Von Trapp"),
        (["https://a.test/b", "www.a.test", "a.test/b", "/ada", "@ada", "{{name}}", "17"], None),
    ],
)
def test_authors_are_names(author, expected):
    assert said(ld({"@type": "Article", "author": author}))[0] == expected


def test_a_catalogues_names_are_turned_round():
    html = meta("citation_author", "Lovelace, Ada", "Lee, Bob; Hats, Inc.")
    assert said(html)[0] == "Ada Lovelace, Bob Lee, Hats, Inc."
