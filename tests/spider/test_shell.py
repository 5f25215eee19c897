"""`silkline shell`."""

from support.site import Reply, page


def test_the_prompt_follows_links_and_forms_with_cookies(site, silkline, tmp_path):
    site.routes = {
        "/": Reply(headers={"Set-Cookie": "id=1"}, body=page("/form")),
        "/form": "<form method=post action=/sent><input name=a value=1></form>",
        "/sent": lambda hit: f"got {hit.body.decode()} with {hit.headers['Cookie']}",
    }
    typed = tmp_path / "typed"
    typed.write_text('fetch(response.css("a"))\nfetch(response.submit())\nprint(response.text)\n')
    with typed.open() as stdin:
        assert "got a=1 with id=1" in silkline.run("shell", site.url(), stdin=stdin).stdout
    assert list(tmp_path.iterdir()) == [typed]


def test_any_status_can_be_looked_at(site, silkline):
    assert silkline.run("shell", site.url(), "-c", "response.status").stdout == "404\n"


def test_a_mistake_in_the_code_is_one_line(silkline, tmp_path):
    (tmp_path / "saved.html").write_text(page())
    result = silkline.run("shell", "saved.html", "-c", "response.nope", exits=1)
    assert result.stderr.startswith("AttributeError")


def test_a_page_that_cannot_be_loaded_says_why(site, silkline):
    site.down()
    assert "connect" in silkline.run("shell", site.url(), "--retries", 0, exits=3).stderr
