"""The examples, and the code in the manual, do what they say."""

import html
import os
import re
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from silkline.demo import Shop
from support.command import OUTPUT, QUICK, Running
from support.programs import require
from support.site import Reply

ROOT = Path(__file__).parents[2]
GUIDES = sorted(f"guides/{path.name}" for path in (ROOT / "docs" / "guides").glob("*.md"))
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


@pytest.fixture
def examples(here, tmp_path):
    """Copy the examples to where the commands run, and give their sources."""
    sources = {path.name: path.read_text() for path in (ROOT / "examples").glob("*.py")}
    for name, source in sources.items():
        (tmp_path / name).write_text(here(source))
    return list(sources.values())


@pytest.mark.parametrize("name", [name for name in GUIDES if "sh" in dict(blocks(name))])
def test_a_guide_works_as_written(here, shell, examples, name):
    """A `text` block is part of what the last `sh` block printed. `console` blocks are not run."""
    if name == "guides/render-javascript.md":
        require("chromium-headless-shell")
    printed = ""
    for language, text in blocks(name):
        if language == "python":
            assert text in examples
        elif language == "sh":
            status = re.search(r"# exits (\d)", text)
            printed = shell("sh", "-ec", here(text), exits=int(status[1]) if status else 0)
        elif language == "text":
            assert here(text).strip() in printed


def test_the_commands_and_the_spider_of_the_readme_work(here, shell, tmp_path):
    _, (_, commands), (_, spider) = blocks("../README.md")
    *succeeding, check = here(commands).splitlines()
    unpaced = "env", "SILKLINE_DELAY=0", "sh", "-ec"
    assert "Kettle" in shell(*unpaced, "\n".join(succeeding))
    assert "/winter-sale" in shell(*unpaced, check, exits=1)

    (tmp_path / "shop.py").write_text(here(spider))
    shell("silkline", "run", "shop.py", "-o", "products.csv", "--delay", "0")
    assert len((tmp_path / "products.csv").read_text().splitlines()) == 1 + 40


def test_the_code_of_the_page_on_failures_runs(here, shell):
    programs = [text for language, text in blocks("reference/failures.md") if language == "python"]
    assert programs
    for program in programs:
        shell(sys.executable, "-c", here(program))


@pytest.mark.usefixtures("examples")
def test_the_example_with_an_argument_passes_its_own_assertion(shell):
    shell(sys.executable, "garden.py")


@pytest.mark.usefixtures("examples")
def test_the_example_of_an_output_stores_every_product(shell, tmp_path):
    shell(sys.executable, "own_output.py")
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        assert db.execute("SELECT count(*) FROM items").fetchone() == (40,)
