"""The JSON Lines output, opened again with the last mark that was kept, as after a kill."""

import errno
import os
from contextlib import ExitStack, closing

import pytest

from silkline.errors import OutputError, UsageError
from silkline.outputs.jsonl import JsonLines
from silkline.outputs.protocol import Place

ITEMS = [b'{"n":%d,"text":"%s"}' % (n, b"x" * 200) for n in range(6)]
START = Place(0)


def lines(count):
    return b"".join(item + b"\n" for item in ITEMS[:count])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "pages.jsonl"


@pytest.fixture
def partial(tmp_path):
    return tmp_path / "pages.jsonl.partial"


@pytest.fixture
def write(path):
    """Open a new sink at a place and write up to item `count`. Gives the sink and its place."""
    with ExitStack() as sinks:

        def write(count, place=START, overwrite=False):
            sink = sinks.enter_context(closing(JsonLines("pages", path, overwrite)))
            place = sink.open("run", place)
            if items := ITEMS[place.position : count]:
                place = Place(count, sink.write(place.position, items).mark)
            return sink, place

        yield write


@pytest.mark.parametrize("kept", [0, 3])
@pytest.mark.parametrize("beyond", [b'{"n":', ITEMS[3] + b"\n", b"\0" * 5000], ids=len)
def test_what_was_written_beyond_the_mark_is_undone(write, path, kept, beyond):
    _, place = write(kept)
    path.write_bytes(lines(kept) + beyond)
    write(6, place)
    assert path.read_bytes() == lines(6)


def test_a_deleted_file_is_written_again(write, path):
    _, place = write(3)
    path.unlink()
    write(6, place)
    assert path.read_bytes() == lines(6)


@pytest.mark.parametrize("size", [0, 10, 400])
def test_a_shortened_file_is_written_again_in_place(write, path, size):
    _, place = write(3)
    os.truncate(path, size)
    write(6, place)
    assert path.read_bytes() == lines(6)


@pytest.mark.parametrize(
    "edited",
    [b"mine\n", lines(3).replace(b":0", b":9"), lines(3).replace(b":2", b":9"), lines(3) + b"{}\n"],
    ids=["replaced", "head", "tail", "appended"],
)
def test_an_edited_file_is_replaced_only_with_overwrite_and_when_published(write, path, edited):
    place = Place(3, write(3)[0].seal(publish=True))
    path.write_bytes(edited)
    with pytest.raises(UsageError, match="--overwrite"):
        write(6, place)
    sink, _ = write(6, place, overwrite=True)
    assert path.read_bytes() == edited
    sink.seal(publish=True)
    assert path.read_bytes() == lines(6)


def test_an_earlier_file_stays_until_the_new_one_is_published(write, path, partial):
    path.write_bytes(b"earlier\n")
    sink, _ = write(3)
    place = Place(3, sink.seal(publish=False))
    assert (path.read_bytes(), sink.where(b"")) == (b"earlier\n", str(partial))
    sink, _ = write(6, place)
    sink.seal(publish=True)
    assert (path.read_bytes(), sink.where(b""), partial.exists()) == (lines(6), str(path), False)


def test_a_kill_between_the_rename_and_its_mark_loses_nothing(write, path, partial):
    path.write_bytes(b"earlier\n")
    sink, place = write(6)
    sink.seal(publish=True)
    sink, resumed = write(0, place)
    sink.seal(publish=True)
    assert (resumed.position, path.read_bytes(), partial.exists()) == (6, lines(6), False)


def test_a_deleted_partial_file_is_not_taken_for_a_published_one(write, path, partial):
    path.write_bytes(b"earlier\n")
    _, place = write(3)
    partial.unlink()
    write(6, place)
    assert (path.read_bytes(), partial.read_bytes()) == (b"earlier\n", lines(6))


def test_a_stale_owner_that_writes_does_no_harm(write, path):
    stale, place = write(2)
    write(6, place)
    stale.write(2, ITEMS[2:4])
    assert path.read_bytes() == lines(6)


def test_a_stale_owner_with_other_items_does_no_harm(write, path):
    stale, place = write(2)
    write(6, place)
    with pytest.raises(OutputError, match="another writer"):
        stale.write(2, ITEMS[4:])
    assert path.read_bytes() == lines(6)


def test_a_stale_owner_cuts_nothing_that_its_heir_wrote(write, path):
    sink, place = write(2)
    sink.write(2, ITEMS[2:3])
    stale, _ = write(0, place)
    write(6, place)
    stale.undo()
    assert path.read_bytes() == lines(6)


def test_overwrite_needs_no_earlier_item_for_a_file_that_was_only_added_to(write, path):
    place = Place(3, write(3)[0].seal(publish=True))
    path.write_bytes(lines(3) + b"{}\n")
    assert write(0, place, overwrite=True)[1].position == 3


def test_a_stale_owner_that_fails_to_publish_does_no_harm(write, path):
    path.write_bytes(b"earlier\n")
    stale, place = write(2)
    write(6, place)[0].seal(publish=True)
    with pytest.raises(OutputError):
        stale.seal(publish=True)
    assert path.read_bytes() == lines(6)


def test_a_full_disk_leaves_no_torn_line(write, path, monkeypatch):
    def fill(file, data, offset, pwrite=os.pwrite):
        pwrite(file, data[:10], offset)
        raise OSError(errno.ENOSPC, "No space left on device")

    sink, _ = write(2)
    monkeypatch.setattr(os, "pwrite", fill)
    with pytest.raises(OutputError, match="No space left"):
        sink.write(2, ITEMS[2:])
    assert path.read_bytes() == lines(2)


def test_a_file_is_taken_over_elsewhere_only_if_it_was_moved_there(write, path, tmp_path):
    _, place = write(3)
    moved = tmp_path / "moved.jsonl"
    with closing(JsonLines("pages", moved, False)) as sink:
        assert not sink.can_take(place.mark)
        path.rename(moved)
        assert sink.can_take(place.mark)
        place = sink.open("run", place)
    moved.unlink()
    assert JsonLines("pages", moved, False).can_take(place.mark)


def test_a_probe_leaves_nothing_and_says_whether_a_file_would_be_replaced(path, tmp_path):
    sink = JsonLines("pages", path, False)
    assert (sink.probe(), list(tmp_path.iterdir())) == (False, [])
    path.write_text("mine")
    assert sink.probe()


@pytest.mark.parametrize(
    ("name", "why"), [("missing/pages.jsonl", "no folder"), ("", "not a file")]
)
def test_a_probe_refuses_what_cannot_be_written(tmp_path, name, why):
    with pytest.raises(UsageError, match=why):
        JsonLines("pages", tmp_path / name, False).probe()
