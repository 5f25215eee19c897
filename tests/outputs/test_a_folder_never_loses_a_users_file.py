"""What `-o DIR/` refuses, what it keeps, and a kill at each step of the swap."""

import itertools
import json
import os
import signal
import sys
from pathlib import Path

import pytest

from silkline.errors import OutputError, UsageError
from silkline.outputs.choice import is_folder, open_sinks
from silkline.outputs.folder import swap, system
from silkline.outputs.folder.pages import Pages
from silkline.outputs.protocol import Place

STATE = "state/a.db"


def items(text, *paths):
    return [json.dumps({"url": f"https://h/{path}", "text": text}).encode() for path in paths]


def publish(lines, output="docs/", place=None, overwrite=False):
    """One command's work on the output. Gives the place that a store would keep."""
    (sink,) = open_sinks([output], STATE, "a", overwrite)
    sink.probe()
    sink.open("run", place or Place(0))
    try:
        sink.write(0, lines)
        return Place(len(lines), sink.seal(publish=True))
    finally:
        sink.close()
        sink.release(True)


def put(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def last_lines(folder):
    paths = (path for path in Path(folder).rglob("*") if path.name != ".silkline-pages")
    return {str(path): path.read_text().splitlines()[-1] for path in paths if path.is_file()}


def test_only_a_path_with_a_slash_is_a_folder():
    others = ["docs", "-", "", "redis://h/", "mongodb://h/db/", Path("docs/"), None]
    assert list(filter(is_folder, ["docs/", "a.csv/", *others])) == ["docs/", "a.csv/"]


@pytest.mark.parametrize(
    ("outputs", "why"),
    [
        (["./"], "is the working folder"),
        (["../"], "holds the working folder"),
        (["~/"], "is your home folder"),
        (["state/"], "holds the crawl's state"),
        (["new/", "new/a.csv"], "holds the output new/a.csv"),
        (["new/inner/", "new/"], "no folder new"),
        (["new/", "new.partial/"], "which holds the output new.partial/"),
        (["mine/"], "holds files that silkline did not write.* mine/pages/"),
        (["link/"], "holds files that silkline did not write"),
        (["loop/"], "not a folder"),
        (["mine"], "add a slash: 'mine/'"),
        (["mine/a.md/"], "not a folder"),
        (["taken/"], "needs the name taken.partial"),
        (["missing/docs/"], "no folder missing"),
        (["x" * 240 + "/"], "too long"),
    ],
)
def test_overwrite_does_not_lift_a_refusal(outputs, why, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    put({"mine/a.md": "mine", "taken.partial/a.md": "mine"})
    Path("link").symlink_to("mine")
    Path("loop").symlink_to("loop")
    before = set(tmp_path.rglob("*"))
    with pytest.raises(UsageError, match=why):
        open_sinks(outputs, STATE, "a", overwrite=True)
    assert set(tmp_path.rglob("*")) == before


def test_added_and_edited_files_outlive_a_new_run():
    put({"docs/.git/HEAD": "mine", "outside/a.md": "mine"})
    publish(items("old", "a", "edited", "gone/a", "left/a", "linked/a"))
    mine = dict.fromkeys(["docs/notes.md", "docs/h/left/notes.md", "docs/h/edited.md.kept"], "mine")
    put(mine | {"docs/h/edited.md": "edit", "docs/h/b.md": "in the way"})
    Path("docs/h/linked").rename("moved")
    Path("docs/h/linked").symlink_to("../../moved")
    Path("docs").chmod(0o750)

    publish(items("new", "a", "b", "edited", "linked/a"))
    pages = {f"docs/h/{name}.md": "new" for name in ("a", "b", "edited", "linked/a")}
    aside = {"docs/h/edited.md.kept-2": "edit", "docs/h/b.md.kept": "in the way"}
    others = {"docs/.git/HEAD": "mine", "outside/a.md": "mine", "moved/a.md": "old"}
    assert last_lines(".") == pages | mine | aside | others
    assert Path("docs/h/linked.kept").is_symlink()
    assert not Path("docs/h/gone").exists()
    assert Path("docs").stat().st_mode & 0o777 == 0o750


def test_what_is_set_aside_never_takes_the_name_of_a_users_file():
    names = "abcdefgh"
    publish(items("old", *names[:4]))
    mine = {f"docs/h/{name}.md.kept": "mine" for name in names}
    put(mine | {f"docs/h/{name}.md": "aside" for name in names})

    publish(items("new", *names))
    pages = {f"docs/h/{name}.md": "new" for name in names}
    aside = {f"docs/h/{name}.md.kept-2": "aside" for name in names}
    assert last_lines("docs") == pages | mine | aside


def test_within_a_run_an_edit_needs_overwrite_and_a_removed_page_comes_back():
    lines = items("page", "a", "b")
    place = publish(lines)
    Path("docs/h/b.md").unlink()
    place = publish(lines, place=place)
    put({"docs/h/a.md": "edit"})
    with pytest.raises(UsageError, match=r"a\.md has changed.*--overwrite"):
        publish(lines, place=place)
    assert last_lines("docs") == {"docs/h/a.md": "edit", "docs/h/b.md": "page"}
    publish(lines, place=place, overwrite=True)
    assert list(map(last_lines("docs").get, ["docs/h/a.md", "docs/h/a.md.kept"])) == [
        "page",
        "edit",
    ]


def test_a_link_stays_and_its_folder_is_replaced():
    Path("real").mkdir()
    Path("docs").symlink_to("real")
    publish(items("old", "a"))
    publish(items("new", "b"))
    assert Path("docs").is_symlink()
    assert last_lines("real") == {"real/h/b.md": "new"}


def test_a_file_that_takes_the_folders_place_meanwhile_is_spared():
    Pages(False).build(lambda: iter(items("new", "a")), Path("draft"))
    put({"docs": "mine"})
    with pytest.raises(OutputError, match="no longer a folder"):
        swap.replace(Path("draft"), Path("docs"))
    assert Path("docs").read_text() == "mine"


def is_killed_at(step, work):
    """Do `work` in a process that gets `kill -9` before its `step`th change to the disk."""
    if not (child := os.fork()):
        steps = itertools.count()

        def on_event(event, _):
            if event in ("os.rename", "os.remove", "os.rmdir", "os.mkdir") and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(on_event)
            work()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return bool(status)


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_kill_at_any_step_of_the_swap_is_mended(can_exchange, tmp_path, monkeypatch):
    if not can_exchange:
        monkeypatch.setattr(system, "exchange", lambda *_: False)
    docs, mine = Path("docs"), {"docs/.git/HEAD": "mine", "docs/h/notes.md": "mine"}
    old = {"docs/h/a.md": "old", "docs/h/b.md": "old"}
    new = {"docs/h/a.md": "new", "docs/h/c.md": "new"}
    found = set()
    for step in itertools.count():
        (tmp_path / str(step)).mkdir()
        monkeypatch.chdir(tmp_path / str(step))
        Pages(False).build(lambda: iter(items("old", "a", "b")), docs)
        Pages(False).build(lambda: iter(items("new", "a", "c")), Path("draft"))
        put(mine)
        was_killed = is_killed_at(step, lambda: swap.replace(Path("draft"), docs))
        pages = {name: text for name, text in last_lines(docs).items() if name not in mine}
        found.add([old, new, {}].index(pages))
        swap.mend(docs)
        assert last_lines(docs) in (old | mine, new | mine)
        assert not list(Path().glob(".*"))
        if not was_killed:
            break
    assert found == ({0, 1} if can_exchange else {0, 1, 2})
