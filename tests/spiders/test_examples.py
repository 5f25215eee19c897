"""The examples, and the code in the manual, do what they say."""

import html
import os
import re
import sys
from contextlib import closing
from pathlib import Path

import pytest

from silkline.demo import Shop
from support.command import OUTPUT, QUICK, Running
from support.site import Reply

ROOT = Path(__file__).parents[2]
MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")


def blocks(name):
    """The language and the text of each fenced block of a page."""
    text = (ROOT / "docs" / name).read_text()
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text)


@pytest.fixture
def here():
    """Start the practice shop, and give a function that points a text at it."""
    with Shop() as shop:
        yield lambda text: text.replace("http://127.0.0.1:8000", shop.url.rstrip("/"))


@pytest.fixture
def shell(silkline, tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

    def run(*command, exits=0):
        options = {"cwd": tmp_path, "env": silkline.environment | {"PATH": path}}
        with closing(Running(command, **options)) as running:
            result = running.wait(exits)
        return result.stdout + result.stderr

    return run


def test_a_short_spider_takes_all_183_sql_commands_with_whole_synopses(site, silkline):
    def serve(hit):
        file = MANUAL / hit.path[1:]
        return Reply(body=file.read_bytes()) if file.is_file() else Reply(404)

    site.fallback = serve
    spider = ROOT / "examples" / "sql_commands.py"
    silkline.run("run", spider, "-a", f"manual={site.url()}", "-o", OUTPUT, *QUICK)
    assert len(spider.read_text().splitlines()) <= 15

    expected = []
    for path in set(site.paths()) - {"/sql-commands.html"}:
        source = (MANUAL / path[1:]).read_text()
        section = re.search(r'"refsynopsisdiv".*?<div class="refsect1"', source, re.DOTALL)[0]
        synopsis = " ".join(re.findall(r"<pre.*?</pre>", section, re.DOTALL))
        expected.append(html.unescape(re.sub(r"<[^>]*>", "", synopsis)).split())
    synopses = {item["name"]: item["synopsis"] for item in silkline.items()}
    assert len(silkline.items()) == len(synopses) == 183
    assert sorted(each.split() for each in synopses.values()) == sorted(expected)
    assert "\n    [ FROM from_item [, ...] ]\n" in synopses["SELECT"]


def test_the_tutorial_works_as_written(here, shell, tmp_path):
    examples = {path.name: path.read_text() for path in (ROOT / "examples").glob("*.py")}
    for name, source in examples.items():
        (tmp_path / name).write_text(here(source))
    printed = ""
    for language, text in blocks("tutorial.md"):
        if language == "python":
            assert text in examples.values()
        elif language == "sh":
            status = re.search(r"# exits (\d)", text)
            printed = shell("sh", "-c", here(text), exits=int(status[1]) if status else 0)
        elif language == "text":
            assert text.strip() in printed


@pytest.mark.parametrize("name", ["spiders.md", "failures.md"])
def test_the_code_of_a_reference_page_runs(here, shell, name):
    programs = [text for language, text in blocks(name) if language == "python"]
    assert programs
    for program in programs:
        shell(sys.executable, "-c", here(program))
