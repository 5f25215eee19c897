"""`submit` sends what a browser would."""

import pytest

from silkline import Spider, UsageError
from silkline.testing import make_response
from support.site import Reply

FORM = """<form id=search><input name=q></form>
<form id=order method=POST action=/send>
<input type=hidden name=csrf value="a&amp;b"><input name=off disabled>
<fieldset disabled><input name=inside></fieldset><p disabled><input name=kept value=1></p>
<input type=checkbox name=yes checked><input type=checkbox name=no>
<input type=radio name=size value=s checked><input type=radio name=size value=m checked>
<select name=colour><option>Dark  red<option value=b>Blue</select>
<textarea name=note>a
b</textarea><button name=do value=save>Save</button>
<button id=other name=do value=drop formaction=/drop>Drop</button>
</form><input form=order name=outside value=1>"""


@pytest.fixture
def submit(site, run):
    """Serve a page, submit its form, and return what the server got."""

    def submit(html, *arguments, **options):
        class Submitter(Spider):
            def parse(self, response):
                if response.depth == 0:
                    yield response.submit(*arguments, **options)

        site.routes["/"], site.fallback = html, "ok"
        assert run(Submitter, "/").done == 2
        return site.hits()[-1]

    return submit


def test_a_form_carries_its_hidden_fields_and_defaults(site, submit):
    hit = submit(FORM, "#order")
    assert (hit.method, hit.path, hit.headers["Referer"]) == ("POST", "/send", site.url())
    assert (
        hit.body
        == b"csrf=a%26b&kept=1&yes=on&size=m&colour=Dark+red&note=a%0D%0Ab&do=save&outside=1"
    )


def test_data_sets_repeats_and_removes_fields_and_click_picks_a_button(submit):
    data = {"csrf": b"x", "size": ["s", 2], "note": None, "new": "é"}
    hit = submit(FORM, "[name=csrf]", data, click="#other")
    assert hit.path == "/drop"
    assert (
        hit.body
        == b"csrf=x&kept=1&yes=on&size=s&size=2&colour=Dark+red&do=drop&outside=1&new=%C3%A9"
    )


def test_a_get_form_replaces_the_query_in_the_pages_encoding(submit):
    headers = {"Content-Type": "text/html; charset=latin-1"}
    html = Reply(headers=headers, body='<form action="/find?old=1#top"><input name=q></form>')
    assert submit(html, "form", {"q": "café"}).path == "/find?q=caf%E9"


def test_a_multipart_form_is_sent_as_multipart(submit):
    hit = submit("<form method=post enctype=multipart/form-data><input name=a value=1></form>")
    boundary = hit.headers.get_boundary()
    part = 'Content-Disposition: form-data; name="a"\r\n\r\n1'
    assert hit.body.decode() == f"--{boundary}\r\n{part}\r\n--{boundary}--\r\n"


def test_a_form_opened_inside_a_table_keeps_its_fields(submit):
    html = "<table><form action=/old><tr><td><input name=a value=1></td></tr></form></table>"
    assert submit(html).path == "/old?a=1"


def test_a_missing_form_or_button_is_named():
    with pytest.raises(UsageError, match="#nope"):
        make_response(FORM).submit("#nope")
    with pytest.raises(UsageError, match="#nope"):
        make_response(FORM).submit("#order", click="#nope")
