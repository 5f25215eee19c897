"""Start URLs from the command line and from files."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from w3lib.encoding import html_to_unicode

from silkline.errors import Skip, UsageError
from silkline.extract import seed_lists
from silkline.rules import urls

READ_AHEAD = 10_000
_HEAD = 1024 * 1024
_LONGEST_LINE = 100_000


class Seeds:
    """Iterates over URLs as often as asked, without holding a long list in memory."""

    def __init__(self, typed: Iterable[str], files: Iterable[str] = ()) -> None:
        self._typed = [urls.seed_url(each) for each in typed]
        self._files = [os.fspath(each) for each in files]
        self._copies: dict[str, IO[bytes]] = {}
        for name in self._files:
            with _errors(name):
                self._vet(name)
        self.first = list(islice(self, READ_AHEAD))
        """The seeds that every worker knows, for scope and for credentials."""

    def _vet(self, name: str) -> None:
        if name == "-" or Path(name).is_fifo():  # it can be read only once
            with ExitStack() as stack:
                source = sys.stdin.buffer if name == "-" else stack.enter_context(open(name, "rb"))  # noqa: PTH123
                self._copies[name] = tempfile.NamedTemporaryFile(prefix="silkline-")  # noqa: SIM115
                shutil.copyfileobj(source, self._copies[name])
                self._copies[name].flush()
        lines = list(islice(self._lines(name), 1000))
        if not any(line.url for line in lines):
            example = f" (line {lines[0].number}: {lines[0].problem})" if lines else ""
            raise UsageError(f"there is no URL in it{example}")

    def __iter__(self) -> Iterator[str]:
        return (each for each in self.with_bad_lines() if isinstance(each, str))

    def with_bad_lines(self) -> Iterator[str | Skip]:
        yield from self._typed
        for name in self._files:
            with _errors(name):
                for number, url, problem in self._lines(name):
                    yield url or Skip(
                        problem, kind="bad_seed", url=f"{_shown(name)}, line {number}"
                    )

    def _lines(self, name: str) -> Iterator[seed_lists.Line]:
        path = Path(self._copies[name].name if name in self._copies else name)
        with path.open("rb") as file:
            head = file.read(_HEAD)
        encoding, text = html_to_unicode(None, head[: head.rfind(b"\n") + 1 or None])
        if "\0" in text:
            raise UsageError("it is not text; save a spreadsheet as CSV, and unpack an archive")
        with path.open(encoding=encoding, errors="replace") as file:
            lines = iter(partial(_line, file), "")
            yield from seed_lists.read(lines, name.lower().endswith((".csv", ".tsv")))

    @property
    def is_from_pipe(self) -> bool:
        """Whether some came from a pipe, and so may differ from another worker's."""
        return bool(self._copies)

    @property
    def label(self) -> str:
        if self._typed:
            return urls.host_of(self._typed[0])
        return Path(self._files[0]).stem if self._files else "crawl"

    def definition(self) -> list[str]:
        typed = (urls.split_credentials(url)[0].partition("#")[0] for url in self._typed)
        return sorted({*typed, *map(os.path.normpath, self._files)})


def _line(file: IO[str]) -> str:
    if len(line := file.readline(_LONGEST_LINE)) == _LONGEST_LINE:
        raise UsageError(f"it has a line of over {_LONGEST_LINE:,} characters")
    return line


def _shown(name: str) -> str:
    return "standard input" if name == "-" else name


@contextmanager
def _errors(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, UsageError) as error:
        why = error.strerror if isinstance(error, OSError) else error
        raise UsageError(f"cannot read the seeds in {_shown(name)}: {why}") from None
