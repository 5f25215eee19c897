"""The field `chunks`."""

import re

from hypothesis import given
from hypothesis import strategies as st

from silkline import Response
from silkline.extract.content.choice import Choice
from silkline.site.fields import PAGE_FIELDS

URL = "http://shop.test/a"


def chunks(html, size=2000, url=URL):
    response = Response(url, html.encode())
    response._choice = Choice("all", chunk_size=size)
    return PAGE_FIELDS["chunks"](response)


def texts(html, size):
    return [chunk["text"] for chunk in chunks(html, size)]


def test_each_section_has_its_path_and_anchor():
    found = chunks(
        'Lead<h1 id="top">Silk</h1><h2 id="a b">Spin<i>ning</i></h2>One<pre># no heading</pre>'
        '<h3>Fast</h3>Two<h2 id="w">Weaving</h2>Three'
    )
    assert [(each["url"].removeprefix(URL), each["headings"], each["text"]) for each in found] == [
        ("", [], "Lead"),
        (
            "#a%20b",
            ["Silk", "Spinning"],
            "# Silk\n\n## Spin*ning*\n\nOne\n\n```\n# no heading\n```",
        ),
        ("#a%20b", ["Silk", "Spinning", "Fast"], "### Fast\n\nTwo"),
        ("#w", ["Silk", "Weaving"], "## Weaving\n\nThree"),
    ]


def test_an_id_lasts_as_long_as_its_text_and_is_no_other_chunks():
    same = "<h2>Same</h2>Words"
    before, after = chunks(f"<h2>A</h2>a{same}{same}"), chunks(f"New<h2>A</h2>b{same}{same}")
    ids = [each["id"] for each in before]
    assert [each["id"] in ids for each in after] == [False, False, True, True]
    assert len({*ids, chunks(same, url=URL + "2")[0]["id"]}) == 4


def test_paragraphs_are_cut_only_if_too_long_and_then_after_a_sentence():
    short, sentence = "a" * 20, "This sentence is of thirty one."
    assert texts(f"<p>{short}<p>{short}<p>{short}<p>{sentence} {sentence}", 50) == [
        f"{short}\n\n{short}",
        short,
        sentence,
        sentence,
    ]


def test_a_term_stays_with_its_meaning_and_a_heading_in_a_tab_begins_no_section():
    assert (
        texts(f"<dl><dt>a()<dd>{'x' * 35}<dt>b()<dd>{'y' * 20}</dl>", 50)[1] == "b()\n\n" + "y" * 20
    )
    tabs = '<div class="tabs"><label>A</label></div><div><div><h2>Inner</h2>a</div></div>After'
    assert [each["headings"] for each in chunks(f"<h1>Top</h1>{tabs}")] == [["Top"]]


def test_a_listing_that_fits_is_never_cut_even_inside_a_list():
    code = "one\n\ntwo\n\nthree"
    found = texts(f"<ol><li>{'word ' * 9}<pre>{code}</pre>{'word ' * 9}</ol>", 60)
    assert "   ```\n   one\n\n   two\n\n   three\n   ```" in found


def test_each_piece_of_a_long_listing_or_table_stands_alone():
    code = "\n".join(f"line {n}" for n in range(8))
    assert texts(f'<h2>T</h2><pre class="language-c">{code}</pre>', 50) == [
        "## T\n\n```c\nline 0\nline 1\nline 2\nline 3\nline 4\n```",
        "```c\nline 5\nline 6\nline 7\n```",
    ]
    pieces = texts("<table><tr><th>a<th>b" + "<tr><td>one<td>two" * 5, 60)
    assert [each.count("| one | two |") for each in pieces] == [2, 2, 1]
    assert all(each.startswith("| a | b |\n| --- | --- |\n") for each in pieces)


SHAPES = ["<p>{}", "<h2>{}</h2>", "<h3>{}</h3>", "<pre>{}</pre>", "<ul><li>{}", "</ul>{}"]
SHAPES += ["<blockquote>{}", "<table><tr><td>k<td>v<tr><td>{}<td>x</table>"]


@given(
    st.lists(
        st.tuples(st.sampled_from(SHAPES), st.integers(0, 60), st.sampled_from(" \n")), max_size=9
    ),
    st.integers(50, 300),
)
def test_no_chunk_is_too_long_and_no_letter_is_lost_or_doubled(parts, size):
    html = "".join(shape.format(gap.join(["zzz."] * count)) for shape, count, gap in parts)
    found = texts(html, size)
    assert all(0 < len(each) <= size for each in found)
    assert len(re.findall("z", "".join(found))) == html.count("z")
