"""The options that say what an item holds, and which documents become items."""

import json
from hashlib import sha256

import pytest

from silkline import search
from support import pdfs
from support.site import Reply, page

PAGE = (
    '<nav>Menu</nav><main><h1>Silk</h1><p>See <a href="/wool">wool</a><p class="ad">Buy</p></main>'
    "<p hidden>Secret</p><footer>Legal</footer>"
)
README = "---\ntitle: Read me\n---\n# Moths\n\nSee [the notes](notes.txt).\n\n```\n# code\n```\n"


def typed(body, kind):
    return Reply(headers={"Content-Type": kind}, body=body)


def by_path(cli):
    return {item["url"].split("/", 3)[3]: item for item in cli.items()}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (("--content", "all", "--plain-links"), "Menu\n\n# Silk\n\nSee wool\n\nBuy\n\nLegal"),
        (("--content", "footer, main, h1", "--drop", "p"), "# Silk\n\nLegal"),
        (("--drop", ".ad", "--drop", "h1"), "See [wool](URL/wool)"),
    ],
)
def test_a_user_who_knows_the_site_can_be_exact(site, cli, options, expected):
    site.routes = {"/": PAGE}
    cli.crawl(site.url(), "--depth", 0, "--fields", "text,markdown,hash", *options)
    (item,) = cli.items()
    assert item["markdown"] == expected.replace("URL/", site.url())
    assert item["hash"] == sha256(item["text"].encode()).hexdigest()


def test_fetch_gives_a_line_for_a_page_that_it_cannot_read(site, silkline):
    site.routes = {"/": "<div>" * 20_000}
    line = json.loads(silkline.run("fetch", site.url(), "--fields", "url,error,text").stdout)
    assert (line["error"].partition(":")[0], line["text"]) == ("too_large", None)


def test_a_selector_that_finds_nothing_is_not_healthy(site, cli):
    site.routes = {"/": PAGE}
    said = cli.crawl(site.url(), "--depth", 0, "--content", ".none", exits=1).stderr
    assert "--content finds nothing on any page" in said


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (("--content", "div["), "--content: 'div[' is not a CSS selector"),
        (("--drop", ""), "--drop: '' is not a CSS selector"),
        (("--types", "html,docx"), "--types has no 'docx'"),
        (("--chunk-size", 0), "at least 50"),
        (("--fields", "url,title", "-o", "pages/"), "needs url and markdown"),
    ],
)
def test_a_wrong_option_is_refused_before_any_request(site, cli, options, said):
    assert said in cli.run("crawl", site.url(), *options, exits=2).stderr
    assert not site.hits()


@pytest.fixture
def documents(site):
    site.routes = {
        "/": page("/paper.pdf", "/README.md"),
        "/paper.pdf": typed(pdfs.plain("Cocoons are reeled.", "Reeling"), "application/pdf"),
        "/README.md": typed(README, "application/octet-stream"),
        "/notes.txt": typed("\ufeffNotes\r\n\r\n* on *mulberry*\r\n", "text/plain; charset=utf-8"),
    }
    return site


def test_by_default_documents_are_passed_over_and_the_summary_says_so(documents, cli):
    said = cli.crawl(documents.url()).stderr
    assert "PDFs passed over: 1; --types html,pdf reads them" in said
    assert cli.paths() == ["/"]


def test_documents_are_items_like_pages_and_can_be_searched(documents, silkline, tmp_path):
    fields = "--fields", "url,title,text,markdown,chunks"
    silkline.crawl(documents.url(), "--types", "html,pdf,text", *fields, "-o", "pages.sqlite")
    items = by_path(silkline)
    assert items["paper.pdf"]["title"] == "Reeling"
    assert "Cocoons are reeled." in items["paper.pdf"]["chunks"][0]["text"]
    assert items["README.md"]["title"] == "Read me"
    assert items["README.md"]["markdown"] == README[README.index("#") :].strip()
    assert [chunk["headings"] for chunk in items["README.md"]["chunks"]] == [["Moths"]]
    assert items["notes.txt"]["text"] == "Notes\n\n* on *mulberry*"
    assert items["notes.txt"]["markdown"] == "Notes\n\n\\* on \\*mulberry\\*"
    for word, path in ("cocoons", "/paper.pdf"), ("mulberry", "/notes.txt"):
        assert search(tmp_path / "pages.sqlite", word)[0].url.startswith(documents.url(path))


def test_pages_that_are_not_wanted_still_lead_to_documents(documents, cli):
    cli.crawl(documents.url(), "--types", "pdf")
    assert cli.paths() == ["/paper.pdf"]


def test_a_pdf_that_cannot_be_read_is_listed_with_its_cause(site, silkline):
    bad = {"encrypted": pdfs.encrypted, "scanned": pdfs.scanned, "broken": pdfs.broken}
    bad["huge"] = pdfs.bomb
    site.routes = {f"/{cause}": typed(make(), "application/pdf") for cause, make in bad.items()}
    site.routes["/"] = page(*site.routes)
    silkline.crawl(site.url(), "--types", "html,pdf", exits=1)
    listed = {(line["url"], line["message"].partition(":")[0]) for line in silkline.failures()}
    assert listed == {(site.url(f"/{cause}"), cause) for cause in bad}
    assert silkline.paths() == ["/"]


def test_fetch_reads_text_and_with_types_pdfs(site, cli):
    site.routes = {
        "/README.md": typed("# Moths\n\nThey <spin>.\n", "text/plain"),
        "/good": typed(pdfs.plain("Cocoons are reeled."), "application/pdf"),
        "/bad": typed(pdfs.broken(), "application/pdf"),
    }

    def fetched(*options):
        command = "fetch", *map(site.url, site.routes), "--delay", 0, "--fields", "url,text,error"
        lines = map(json.loads, cli.run(*command, *options).stdout.splitlines())
        return {line["url"].rpartition("/")[2]: (line["text"], line["error"]) for line in lines}

    assert fetched() == {
        "README.md": ("# Moths\n\nThey <spin>.", None),
        "good": ("", None),
        "bad": ("", None),
    }
    read = fetched("--types", "pdf")
    assert "Cocoons are reeled." in read["good"][0]
    assert read["bad"][1].startswith("unreadable: broken")


def test_a_folder_gets_markdown_without_being_told(site, cli, tmp_path):
    site.routes = {"/": PAGE}
    cli.run("crawl", site.url(), "--depth", 0, "-o", "pages/")
    (written,) = (tmp_path / "pages").rglob("*.md")
    assert "\n# Silk\n" in written.read_text()


def test_what_a_page_says_of_itself_is_in_its_fields(site, cli):
    said = {"@type": "Article", "author": {"name": "Ada"}, "datePublished": "2020-01-02"}
    scripts = (
        f'<script type="application/ld+json">{each}</script>' for each in ("{", json.dumps(said))
    )
    site.routes = {"/": "".join(scripts) + PAGE}
    cli.crawl(site.url(), "--depth", 0, "--fields", "author,published,modified,structured")
    structured = {"json_ld": [said], "microdata": [], "open_graph": {}}
    assert cli.items() == [
        {"author": "Ada", "published": "2020-01-02", "modified": None, "structured": structured}
    ]
