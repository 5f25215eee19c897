"""What the HTML of a PDF says."""

import pytest

from silkline.pdf import about, to_html
from silkline.pdf.hyphens import Joiner
from support.pdfs import encrypted, lines, plain, text, write

PROSE = "Ordinary text, of which there is more than of any other kind."


async def test_the_head_has_what_the_pdf_says_of_itself():
    info = {
        "Title": "Silk </title> & 絹",
        "Author": 'Zoë "Z"',
        "Subject": "Threads",
        "CreationDate": "D:20240131120000+01'00'",
        "ModDate": "D:20240201",
    }
    html = await to_html(plain("<script>1 & 2</script>", info=info, lang="en-GB"))
    assert '<html lang="en-GB">' in html
    assert "<title>Silk &lt;/title&gt; &amp; 絹</title>" in html
    assert '<meta name="author" content="Zoë &quot;Z&quot;">' in html
    assert '<meta name="description" content="Threads">' in html
    assert '"article:published_time" content="2024-01-31T12:00:00+01:00">' in html
    assert '"article:modified_time" content="2024-02-01">' in html
    assert "<p>&lt;script&gt;1 &amp; 2&lt;/script&gt;</p>" in html


async def test_a_junk_title_gives_way_to_the_first_heading():
    html = await to_html(plain(info={"Title": "Microsoft Word - x.doc"}))
    assert "<title>On silk</title>" in html


async def test_headings_come_from_the_outline_and_from_size():
    first = text("1 Moths", 720, size=20) + text(PROSE) + text("Eggs", 650, size=14)
    third = text("2 Looms", 720) + text(PROSE, 708)
    html = await to_html(write(first, b"", third, outline=[("Moths", 1), ("Looms", 3)]))
    assert '<a id="page=1"></a><h1 id="page=1">1 Moths</h1>' in html
    assert '<h2 id="page=1">Eggs</h2>' in html
    assert '<a id="page=2"></a><a id="page=3"></a><h1 id="page=3">2 Looms</h1>' in html


async def test_lines_are_joined_into_paragraphs_even_across_pages():
    first = lines("The ﬁnest thread comes from a cater-", "pillar that eats leaves.")
    first += text("Another paragraph begins here, and", 660)
    html = await to_html(write(first, text("ends on the next page.")))
    assert "<p>The finest thread comes from a caterpillar that eats leaves.</p>" in html
    assert 'begins here, and <a id="page=2"></a>ends on the next page.</p>' in html


async def test_lists_code_and_exponents_keep_their_shape():
    page = lines("• one", "• two") + lines("if a < b:", "    go()", y=660, font="Code")
    page += b"BT /Text 10 Tf 72 600 Td (There are 2) Tj /Text 7 Tf 4 Ts (32) Tj"
    page += b" /Text 10 Tf 0 Ts ( of them) Tj ET"
    html = await to_html(write(page))
    assert '<ul>\n<li><a id="page=1"></a>one</li>\n<li>two</li>\n</ul>' in html
    assert "<pre>if a &lt; b:\n    go()</pre>" in html
    assert "<p>There are 2<sup>32</sup> of them</p>" in html


async def test_one_column_is_read_downwards_and_two_are_read_in_turn():
    one = text("First.") + text("Third.", 600) + text("Second.", 650)
    two = lines("Left top.", "Left foot.") + lines("Right top.", "Right foot.", x=320)
    html = await to_html(write(one, two))
    order = "First", "Second", "Third", "Left top", "Left foot", "Right top", "Right foot"
    assert sorted(order, key=html.index) == list(order)


async def test_a_sideways_page_is_read_in_order():
    rows = "A line that runs down the page,", "then another one of them, and", "the last."
    html = await to_html(write(b"0 -1 1 0 -200 792 cm " + lines(*rows)))
    assert f"<p>{' '.join(rows)}</p>" in html


async def test_running_heads_and_page_numbers_are_left_out():
    def page(number):
        margins = text("Annual report", 760) + text(f"Page {number} of 3", 30)
        return margins + text(PROSE, 500)

    html = await to_html(write(*map(page, (1, 2, 3))))
    assert "Annual report" not in html
    assert "of 3" not in html
    assert html.count(PROSE) == 3


async def test_numbers_that_only_happen_to_rise_with_the_pages_stay():
    pages = [text(f"Invoice {number}", 760) + text(PROSE, 500) for number in (1001, 1002, 1003)]
    assert (await to_html(write(*pages))).count("Invoice") == 3


async def test_links_cover_their_words():
    links = [
        ('https://example.org/?a="1"&b', (91, 695, 114, 712)),
        ("picture.html", (300, 300, 400, 400)),
        ("javascript:print()", (70, 695, 90, 712)),
    ]
    html = await to_html(write(text("See here now"), links=links))
    assert '<p>See <a href="https://example.org/?a=&quot;1&quot;&amp;b">here</a> now</p>' in html
    assert '<a href="picture.html"></a>' in html
    assert "javascript" not in html


async def test_a_pdf_with_only_an_owners_password_is_read():
    assert "Silk is spun by larvae." in await to_html(encrypted(password=""))


@pytest.mark.parametrize(
    ("before", "after", "joint"),
    [
        ("a cater-", "pillar", None),
        ("an e-", "mail", ""),
        ("state-of-", "the-art", ""),
        ("anti-", "American", ""),
        ("pages 10-", "20", ""),
        ("a dash -", "and more", " "),
        ("日本", "語", ""),
    ],
)
def test_only_the_typesetters_hyphens_go(before, after, joint):
    assert Joiner(["send e-mail", before, after]).joint(before, after) == joint


@pytest.mark.parametrize("title", ["untitled", "Untitled-1", "paper.dvi", "Document1", " "])
def test_junk_titles(title):
    assert not about.title(title)


@pytest.mark.parametrize(
    ("stated", "iso"),
    [("D:20240131120000Z", "2024-01-31T12:00:00+00:00"), ("D:20241399", ""), ("Monday", "")],
)
def test_dates(stated, iso):
    assert about.iso_date(stated) == iso
