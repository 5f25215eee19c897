"""Lists of seeds are read as people keep them, and a bad line is reported by number."""

import pytest

from silkline.errors import UsageError
from silkline.site.seeds import Seeds
from support.command import QUICK, json_lines, paths_of
from support.site import page

A, B, C = "http://127.0.0.1/a", "http://127.0.0.1/b?x=1,2", "http://127.0.0.1/c;v=1"
LISTS = {
    "plain.txt": f"{A}\n{B}\n{C}",
    "windows.txt": f"\ufeff{A}\r\n\r\n  {B} \r\n\t{C}\xa0\r\n",
    "old-mac.txt": f"{A}\r{B}\r{C}\r",
    "comments.txt": f"# mine\n{A}  # home\n// old\n{B}\n#{A}/off\n{C}\n",
    "no-scheme.txt": f"{A[7:]}\n{B[5:]}\n{C[7:]}\n",
    "pasted.txt": f'```\n{A}\u200b\n"{B}",\n<{C}>\n```\n',
    "one-line.txt": f"{A},{B}; {C};",
    "bullets.md": f"- {A}\n2. {B}\n* [The last, best page]({C})\n",
    "notes.txt": f"{A} - the home page\n{B}   search\n{C}\n",
    "title.txt": f"Pages to check, March\n{A}\n{B}\n{C}\n",
    "one-column.csv": f'Export\n\nURL\n{A}\n"{B}"\n{C}\n',
    "commas.csv": f'name,url\n"Smith, J",{A}\n"two\nlines","{B}"\nc,{C} # last\n',
    "semicolons.csv": f'sep=;\nReport;;\n;;\n#;Address;n\n1;{A};1,5\n2;{B};2\n3;"{C}";3\n',
    "two-columns.csv": f'image,URL\n{A}.png,{A}\n{A}.png,"{B}"\n{A}.png,{C}\n',
    "dotted.csv": f'Page.URL,visits.total\n{A},1\n"{B}",2\n{C},3\n',
    "file-names.csv": f'page,where\na.html,{A}\nb.html,"{B}"\nc.html,{C}\n',
    "ragged.csv": f'{A},x\n"{B}",x,y\n{C},x\n',
    "tabs.txt": f"{A}\t1\n{B}\t2\n{C}\t3\n",
    "bars.txt": f"id|link\n1|{A}\n2|{B}\n3|{C}\n",
}


@pytest.fixture
def read(tmp_path):
    """Each URL of a file, and the number of each bad line."""

    def read(name, text, encoding="utf-8"):
        (path := tmp_path / name).write_bytes(text.encode(encoding))
        found = Seeds([], [path]).with_bad_lines()
        return [each if isinstance(each, str) else int(each.url.split()[-1]) for each in found]

    return read


@pytest.mark.parametrize("name", LISTS)
def test_every_layout_gives_the_same_urls(read, name):
    assert read(name, LISTS[name]) == [A, B, C]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_every_encoding_gives_the_same_urls(read, encoding):
    assert read("t.csv", f"name,url\r\nÉté,{A}/café\r\n", encoding) == [f"{A}/caf%C3%A9"]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("t.txt", f"{A}\nask Jo, maybe\n{B}\n", [A, 2, B]),
        ("t.txt", f"htp:localhost\n{A}\n\nftp://localhost/\nhttp://[x\n", [1, A, 4, 5]),
        ("t.csv", f"name,url\na,\nb,{B}\nc,{A}\n", [2, 3, A]),
        ("t.csv", f"{A}\n{B}\n", [A, B]),
        ("t.csv", f"{C}\n", [C]),
        ("t.csv", f"name,url\na,soon\nc,{A}\n", [2, A]),
    ],
)
def test_a_bad_line_costs_no_other(read, name, text, expected):
    assert read(name, text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no URL in it"),
        ("PK\3\4\0\0", "not text"),
        (f'name,url\na,{A}\n"b,{A}\nc,{A}\n', "line 3: a quotation mark is not closed"),
    ],
)
def test_an_unreadable_file_names_the_cause(read, text, cause):
    with pytest.raises(UsageError, match=cause):
        read("t.csv", text)


def test_a_missing_file_is_wrong_usage(cli):
    assert "gone.txt: No such file" in cli.run("fetch", "--seeds", "gone.txt", exits=2).stderr


def test_crawl_and_add_report_bad_lines_and_take_the_rest(site, cli, tmp_path):
    site.routes = dict.fromkeys(["/a", "/b", "/c"], page())
    (tmp_path / "s.csv").write_text(
        f"\ufeffid;URL\r\n1;{site.url('/a')}\r\n2;soon\r\n3;{site.url('/b')}"
    )
    assert "s.csv, line 3: 'soon' is not a URL" in cli.crawl("--seeds", "s.csv").stderr
    assert [(n["kind"], n["url"]) for n in cli.skipped()] == [("bad_seed", "s.csv, line 3")]

    (tmp_path / "more.txt").write_text(f"{site.url('/c')}\nlater\n")
    assert "more.txt, line 2: 'later'" in cli.run("add", "--seeds", "more.txt").stderr
    cli.crawl("--seeds", "s.csv")
    assert cli.paths() == ["/a", "/b", "/c"]


def test_standard_input_is_read_the_same_way(site, silkline, tmp_path):
    (path := tmp_path / "piped").write_text(f"name,url\nx,{site.url('/a')}\ny,no\n")
    with path.open() as stdin:
        result = silkline.run("fetch", "--seeds", "-", *QUICK, stdin=stdin)
    assert paths_of(json_lines(result.stdout)) == ["/a"]
    assert "standard input, line 3" in result.stderr
