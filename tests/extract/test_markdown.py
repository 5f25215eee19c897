"""The `markdown` field, as written and as another parser reads it."""

from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from silkline import Response
from silkline.extract.document import parse
from silkline.site.fields import PAGE_FIELDS

READER = MarkdownIt().enable(["table", "strikethrough"])


def markdown(html):
    return PAGE_FIELDS["markdown"](Response("http://shop.test/a/", html.encode()))


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<nav>Menu</nav><h2>Silk<a href="#s">¶</a></h2>Soft', "## Silk\n\nSoft"),
        ("<b>bold </b><i>a<em>b</em></i><i>c</i> <s>gone</s>", "**bold** *abc* ~~gone~~"),
        ("<b>Note:</b>this", "<strong>Note:</strong>this"),
        ("a<br>b<hr>c", "a  \nb\n\n---\n\nc"),
        ('<a href="../b (1)#c">B</a>', "[B](http://shop.test/b%20%281%29#c)"),
        ('<a href="javascript:x()">a</a> <a href="http://[">b</a>', "a b"),
        ('<a href="/p"><h3>Hat</h3></a>', "### [Hat](http://shop.test/p)"),
        ('<img src="i.png" alt="A [b]">', r"![A \[b\]](http://shop.test/a/i.png)"),
        ("<ul><li>a<ol><li>b<li>c</ol><li>d</ul>", "- a\n  1. b\n  2. c\n- d"),
        ("<ol start=9><li>a<li><p>b<p>c</ol>", "9. a\n10. b\n\n    c"),
        ("<blockquote>a<blockquote>b</blockquote></blockquote>", "> a\n>\n> > b"),
        ("<code>a*</code><code>b</code> <code>`</code>", "`a*b` `` ` ``"),
        ('<pre><code class="language-c">a\n  ```</code></pre>', "````c\na\n  ```\n````"),
        ("<p>1. snake_case *a*<p># b", "1\\. snake_case \\*a\\*\n\n\\# b"),
        (
            "<table><tr><th colspan=2>H<tr><td rowspan=2>a|b<td><p>c<p>d<tr><td>e</table>",
            "| H |  |\n| --- | --- |\n| a\\|b | c<br>d |\n|  | e |",
        ),
        ("<table><tr><td><h1>A</h1><td>b<tr><td>c<td>d</table>", "# A\n\nb\n\nc\n\nd"),
    ],
)
def test_structure_is_kept(html, expected):
    assert markdown(html) == expected


@given(
    st.text("ab1 .)#>-+=*_`[]()<>&;!|~\\:", max_size=12),
    st.sampled_from(
        [
            "<p>{0}<br>{0}",
            "<h2>{0}</h2>",
            "<ul><li>{0}</ul>",
            "a<b>{0}</b> <code>{0}</code>",
            '{0}<a href="/">{0}</a>',
            "<table><tr><td>a<td>b<tr><td>{0}<td>c</table>",
        ]
    ),
)
def test_a_pages_own_characters_never_become_markup(words, template):
    html = template.format(escape(words))
    read_back = READER.render(markdown(html))
    assert "".join(parse(read_back).text().split()) == "".join(parse(html).text().split())


@pytest.mark.parametrize("level", ["<div>", "<blockquote>", "<ul><li>", "<b>", "<table><tr><td>"])
def test_a_very_deep_page_is_written(level):
    written = markdown(level * (9_000 // (level.count("<") + ("table" in level))) + "deep")
    assert "deep" in written
    assert len(written) < 200
