"""`Response` and `silkline.testing`, with no network."""

import pytest

from silkline import Retry, Spider, UsageError
from silkline.testing import make_response, run_callback


class Titles(Spider):
    async def parse(self, response, url=None):
        if not response.css("h1"):
            raise Retry
        self.count("titles")
        yield {"title": response.text_of("h1"), "from": url}
        yield response.follow(response.css("a"), self.parse)


async def test_a_callback_runs_on_a_saved_page_even_in_an_async_test(tmp_path):
    saved = tmp_path / "page.html"
    saved.write_bytes(b"<meta charset=latin-1><h1>Caf\xe9</h1><a href=next>")
    result = run_callback(Titles().parse, saved, "http://shop.test/a/", cb_kwargs={"url": "x"})
    assert result.items == [{"title": "Café", "from": "x"}]
    assert [request.url for request in result.requests] == ["http://shop.test/a/next"]
    assert result.counters == {"titles": 1}


def test_what_a_callback_raises_reaches_the_test():
    with pytest.raises(Retry):
        run_callback(Titles().parse, "<p>Oops")


def test_a_file_name_is_not_taken_for_html():
    with pytest.raises(UsageError, match="Path"):
        make_response("saved/page.html")


def test_text_is_the_page_whatever_charset_it_names():
    html = "<meta charset=latin-1>é"
    assert (make_response(html).text, make_response(html).body) == (html, html.encode())


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<div> a <b>b</b>c<script>x</script><!-- y --> </div>", "a bc"),
        ("<div><p>a</p><p>b<br>c</p></div>", "a\nb\nc"),
        ("<div><pre>\n  a\n\n    <i>b</i>\n</pre></div>", "  a\n\n    b"),
        ("<p>no div</p>", None),
    ],
)
def test_text_of_gives_the_whole_text(html, text):
    assert make_response(html).text_of("div") == text


def test_json_is_read_in_the_encoding_that_the_reply_names():
    headers = {"Content-Type": "application/json; charset=latin-1"}
    assert make_response(b'["\xe9"]', headers=headers).json() == ["é"]
    with pytest.raises(ValueError, match="is not JSON"):
        make_response("<html>").json()


def test_links_start_from_the_base():
    response = make_response('<base href="/b/"><a href="x#y"></a><a></a>', "http://shop.test/a")
    assert response.urljoin("x#y") == "http://shop.test/b/x#y"
    assert response.links() == ["http://shop.test/b/x"]
    assert [each.url for each in response.follow_all(xpath="//a")] == response.links()
