"""Files of plain text and of Markdown."""

import pytest

from silkline import Response
from silkline.extract.content.choice import Choice
from silkline.rules.headers import Headers
from silkline.site import documents
from silkline.site.fields import PAGE_FIELDS


def read(text, name="a.md", kind="text/plain", **choice):
    reply = Response(
        f"http://a.test/{name}", text.encode(), headers=Headers([("Content-Type", kind)])
    )
    reply._choice = Choice(**choice)
    return reply


def test_a_file_saved_on_windows_reads_like_any():
    clean = "---\ntitle: Silk\n---\n# Moths\n\nThey spin.\n"
    saved = "\ufeff" + clean.replace("\n", "\r\n")
    for name in "title", "text", "markdown", "chunks":
        first, second = (
            PAGE_FIELDS[name](documents.from_text(read(each))) for each in (clean, saved)
        )
        assert first
        assert first == second


def test_only_headings_begin_sections():
    text = "Top\n===\n\n- item\n---\n\n```\n> ```\n# code\n```\n\n    # more\n\n## Next ##\n\nEnd"
    found = PAGE_FIELDS["chunks"](read(text))
    assert [chunk["headings"] for chunk in found] == [["Top"], ["Top", "Next"]]


def test_links_are_found_and_unlinked_but_not_in_code():
    text = "[w](/a_(b)) `a[i](x)` ![p](p.png)\n\n    b[i](y)"
    assert documents.from_text(read(text)).links() == ["http://a.test/a_(b)"]
    assert read(text, plain_links=True).markdown == text.replace("[w](/a_(b))", "w")


def test_plain_text_keeps_its_layout_in_markdown():
    assert (
        read("# no\nheading\n\na    b", "a.txt").markdown == "\\# no  \nheading\n\n```\na    b\n```"
    )


@pytest.mark.parametrize("name", ["gone.pdf", "gone.txt"])
def test_html_of_no_stated_type_is_html_whatever_its_name(name):
    assert read("<title>Gone</title>Sorry", name, kind="").main_text == "Sorry"
