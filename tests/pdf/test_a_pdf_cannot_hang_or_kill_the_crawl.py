"""The processes that read PDFs, and the documents that they refuse."""

import asyncio
import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import uvloop

from silkline.errors import SilklineError, UsageError
from silkline.pdf import UnreadablePdf, limits, require, to_html
from support import pdfs
from support.waiting import wait_until

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's /proc and limits")

PARENT = """
import asyncio, pathlib, sys
from silkline import pdf
pdf.require()
try:
    asyncio.run(pdf.to_html(pathlib.Path("a.pdf").read_bytes(), float(sys.argv[1])))
except pdf.UnreadablePdf as error:
    print(error)
assert not any("pdfium" in name for name in sys.modules)
"""


def readers(parent=None):
    """The children of a process that have begun on their PDF, and so have a second thread."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            fields = (process / "stat").read_text().rpartition(")")[2].split()
            is_ours = int(fields[1]) == (parent or os.getpid()) and int(fields[17]) > 1
            if is_ours and b"silkline.pdf" in (process / "cmdline").read_bytes():
                found.append(int(process.name))
    return found


def is_gone(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


def is_reading(pid):
    """Whether it has grown as only inflating a page makes it."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) > 50_000


@contextmanager
def parent_of_a_reader(seconds):
    Path("a.pdf").write_bytes(pdfs.slow())
    command = [sys.executable, "-c", PARENT, str(seconds)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as parent:
        try:
            yield parent
        finally:
            parent.kill()


def too_many_pages():
    return pdfs.write(*[b""] * (limits.MAX_PAGES + 1))


def too_many_characters():
    return pdfs.plain(links=[("x" * (limits.MAX_CHARACTERS + 1), (0, 0, 1, 1))])


@pytest.mark.parametrize(
    ("make", "cause", "words"),
    [
        (pdfs.encrypted, "encrypted", "password"),
        (pdfs.scanned, "scanned", "OCR"),
        (pdfs.broken, "broken", "damaged"),
        (bytes, "broken", "damaged"),
        (too_many_pages, "huge", "pages"),
        (too_many_characters, "huge", "characters"),
        pytest.param(pdfs.bomb, "huge", "MB", marks=needs_proc),
    ],
)
async def test_an_unreadable_pdf_is_refused_with_its_cause(make, cause, words):
    with pytest.raises(UnreadablePdf, match=words) as caught:
        await to_html(make())
    assert caught.value.cause == cause


async def test_a_slow_pdf_ends_at_its_deadline():
    with pytest.raises(UnreadablePdf, match=r"more than 0\.05 s") as caught:
        await to_html(pdfs.slow(), 0.05)
    assert caught.value.cause == "huge"


@needs_proc
async def test_a_crash_costs_only_its_document():
    task = asyncio.create_task(to_html(pdfs.slow()))
    await asyncio.sleep(0)
    [child] = wait_until(readers, "a reader")
    wait_until(lambda: is_reading(child), "it to read")
    os.kill(child, signal.SIGSEGV)
    with pytest.raises(UnreadablePdf, match="crashed") as caught:
        await task
    assert caught.value.cause == "broken"
    assert "larvae" in await to_html(pdfs.plain())


@needs_proc
async def test_children_are_few_and_end_when_cancelled():
    cores, body = len(os.sched_getaffinity(0)), pdfs.slow()
    tasks = [asyncio.create_task(to_html(body)) for _ in range(cores + 3)]
    await asyncio.sleep(0)
    wait_until(lambda: len(readers()) >= cores, "the readers")
    children = readers()
    for task in reversed(tasks):
        task.cancel()
    await asyncio.wait(tasks)
    assert len(children) == cores
    wait_until(lambda: all(map(is_gone, children)) and not readers(), "the readers to end")


@needs_proc
async def test_signals_meant_for_the_crawl_do_not_end_a_child():
    task = asyncio.create_task(to_html(pdfs.slow()))
    await asyncio.sleep(0)
    [child] = wait_until(readers, "a reader")
    os.kill(child, signal.SIGINT)
    os.kill(child, signal.SIGTERM)
    wait_until(lambda: is_reading(child), "it to read")
    os.kill(child, signal.SIGALRM)  # its deadline
    with pytest.raises(UnreadablePdf, match="more than 60 s"):
        await task


@needs_proc
def test_a_child_ends_with_its_killed_parent():
    with parent_of_a_reader(seconds=600) as parent:
        [child] = wait_until(lambda: readers(parent.pid), "a reader")
        wait_until(lambda: is_reading(child), "it to read")
    wait_until(lambda: is_gone(child), "the reader to end")


def test_pdfium_is_never_loaded_into_the_crawl():
    with parent_of_a_reader(seconds=0.01) as parent:
        assert "more than" in parent.stdout.read()
        assert parent.wait() == 0


def test_it_works_in_any_loop_thread_or_fork():
    def read(run):
        assert "larvae" in run(to_html(pdfs.plain()))

    read(asyncio.run)
    with ThreadPoolExecutor() as threads:
        threads.submit(read, uvloop.run).result()
    worker = multiprocessing.get_context("fork").Process(
        target=read, args=[uvloop.run], daemon=True
    )
    worker.start()
    worker.join()
    assert worker.exitcode == 0


async def test_a_child_imports_nothing_from_the_current_directory(monkeypatch):
    for name in "ctypes", "pypdfium2_raw", "silkline":
        Path(f"{name}.py").write_text("raise SystemExit(1)")
    monkeypatch.setenv("PYTHONPATH", ".")
    assert "larvae" in await to_html(pdfs.plain())


@pytest.mark.parametrize("python", ["no-such-python", "false"])
async def test_a_child_that_cannot_start_is_not_blamed_on_the_document(monkeypatch, python):
    monkeypatch.setattr(sys, "executable", python)
    with pytest.raises(SilklineError, match="cannot start") as caught:
        await to_html(pdfs.plain() + bytes(1 << 20))
    assert not isinstance(caught.value, UnreadablePdf)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    with pytest.raises(UsageError, match="`pdf` extra"):
        require()
