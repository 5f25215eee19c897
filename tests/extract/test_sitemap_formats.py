"""Sitemaps and feeds as sites really serve them."""

import gzip

import pytest

from silkline.errors import PageLimitError
from silkline.extract import sitemaps

B = "http://127.0.0.1"
A = f"<url><loc>{B}/a</loc></url>"
SET = f"<urlset>{A}</urlset>"
ATOM = '<feed xmlns="http://www.w3.org/2005/Atom">{}</feed>'
RSS = "<rss><channel><link>/home</link>{}</channel></rss>"
DECLARED = '<?xml version="1.0" encoding="{}"?><urlset><url><loc>/é</loc></url></urlset>'

ONE_PAGE = {
    "byte-order mark and blank lines": f'\ufeff\n\n <?xml version="1.0"?>{SET}',
    "a server's warning": f"<br />\n<b>Warning</b>: headers already sent<br />{SET}",
    "a comment above the root": f"<!-- see <html> version -->{SET}",
    "a commented entry": f"<urlset><!-- <url><loc>{B}/old</loc></url> -->{A}</urlset>",
    "comments in a location": f"<urlset><url><loc><!-- x -->{B}<!-- <y> -->/a</loc></url></urlset>",
    "comment and CDATA": f"<urlset><url><loc> <!-- x --><![CDATA[{B}/a]]></loc></url></urlset>",
    "prefixes": f"<sm:urlset><sm:url><sm:loc>{B}/a</sm:loc></sm:url></sm:urlset>",
    "capitals": f"<URLSET><URL><LOC>{B}/a</LOC></URL></URLSET>",
    "padded CDATA": f"<urlset><url><loc>\n <![CDATA[ {B}/a ]]>\n</loc></url></urlset>",
    "relative and repeated": f"<urlset><url><loc>/a#top</loc></url>{A}</urlset>",
    "pictures": f"<urlset><url><image:image><image:loc>/p</image:loc></image:image>{A[5:]}",
    "generated prefixes": f"<urlset>{A}<ns2:video><ns2:loc>/v</ns2:loc></ns2:video></urlset>",
    "pictures with no prefix": f"<urlset><url><image><loc>/p</loc></image>{A[5:]}</urlset>",
    "cut short": f"<urlset>{A}<url><loc>{B}/half",
    "other schemes": f"<urlset>{A}<url><loc>file:///a</loc></url></urlset>",
    "text": f"\ufeff# pages\r\n\r\n  {B}/a \r\n",
    "RSS": RSS.format("<image><url>/p</url></image><item><link>/a</link></item>"),
    "RSS with a guid": RSS.format(f"<item><guid>{B}/?p=1</guid><link>/a</link></item>"),
    "RSS with only a guid": RSS.format(f"<item><guid>{B}/a</guid></item>"),
    "RSS with opaque guids": RSS.format(
        f'<item><guid isPermaLink="false">{B}/1</guid></item><item><link>/a</link></item>'
    ),
    "RSS with markup": RSS.format(
        '<item><description><![CDATA[<link href="/x">]]></description><link>/a</link></item>'
    ),
    "RSS 1.0": "<rdf:RDF><channel><link>/</link></channel><item><link>/a</link></item></rdf:RDF>",
    "Atom": ATOM.format(
        """<link href="/"/><entry><link rel="edit" href="/e"/><link href='/a'/></entry>"""
    ),
    "Atom with a source": ATOM.format(
        '<entry><source><link href="/from"/></source><link rel="alternate" href="/a"/></entry>'
    ),
    "Atom with a base": '<feed xml:base="/"><entry><link href="a"/></entry></feed>',
}


def read(body, max_urls=100):
    return sitemaps.read(body.encode() if isinstance(body, str) else body, f"{B}/x/map", max_urls)


@pytest.mark.parametrize("kind", ONE_PAGE)
def test_every_kind_gives_its_pages_and_nothing_else(kind):
    assert read(ONE_PAGE[kind]) == ([f"{B}/a"], [], [], {})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
def test_the_declared_encoding_holds(encoding):
    assert read(DECLARED.format(encoding).encode(encoding)).pages == [f"{B}/%C3%A9"]


@pytest.mark.parametrize("query", ["a=1&amp;copy=2", "a=1&copy=2", "a=1&#38;copy=2"])
def test_an_ampersand_may_be_escaped_or_not(query):
    assert read(f"<urlset><loc>/?{query}</loc></urlset>").pages == [f"{B}/?a=1&copy=2"]


def test_a_space_does_not_cut_a_line_short():
    assert read(f"{B}/a b\n").pages == [f"{B}/a%20b"]


def test_sitemaps_listed_as_pages_are_still_sitemaps():
    assert read("<urlset><loc>/sitemap-2.xml</loc></urlset>").sitemaps == [f"{B}/sitemap-2.xml"]


@pytest.mark.parametrize("body", ["", "Not found", f"<html>\n{B}/a", f"<body>\n{B}/a", "<svg/>"])
def test_other_files_are_not_sitemaps(body):
    assert read(body) is None


def test_entities_are_never_expanded(tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    entities = f'<!ENTITY a "aaaa"><!ENTITY b "&a;&a;"><!ENTITY c SYSTEM "{secret.as_uri()}">'
    body = f"<!DOCTYPE urlset [{entities}]><urlset><loc>/&b;&c;</loc></urlset>"
    assert read(body).pages == [f"{B}/&b;&c;"]


def test_each_limit_is_named(monkeypatch):
    with pytest.raises(PageLimitError, match="larger than 64 MB"):
        read(gzip.compress(bytes(1 << 20)) * 65)
    with pytest.raises(PageLimitError, match="cut short"):
        read(gzip.compress(SET.encode())[:-12])
    with pytest.raises(PageLimitError, match="--max-links"):
        read(f"<urlset>{A * 3}</urlset>", max_urls=2)
    monkeypatch.setattr(sitemaps, "MAX_TAGS", 10)
    with pytest.raises(PageLimitError, match="10 tags"):
        read("<urlset>" + "<url>" * 11)


def test_each_lastmod_goes_with_its_own_page():
    entries = [
        "<loc>/a</loc><lastmod> 2020-01-01 </lastmod>",
        "<lastmod><![CDATA[2020-01-02]]></lastmod><video:url>/v</video:url><loc>/b</loc>",
        "<loc>/none</loc><news:lastmod>2020-01-03</news:lastmod>",
        "<lastmod>2020-01-04</lastmod>",
        "<loc>/nor-this</loc>",
    ]
    found = read("<urlset>" + "".join(f"<url>{each}</url>" for each in entries))
    assert found.lastmods == {f"{B}/a": "2020-01-01", f"{B}/b": "2020-01-02"}
    assert len(found.pages) == 4
