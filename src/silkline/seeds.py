"""Start URLs from the command line and from files."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from silkline.errors import UsageError
from silkline.rules import urls

READ_AHEAD = 10_000


class Seeds:
    """Iterates over URLs as often as asked, without holding a long list in memory."""

    def __init__(self, typed: Iterable[str], files: Iterable[str] = ()) -> None:
        self._typed = [urls.seed_url(each) for each in typed]
        self._files = [os.fspath(each) for each in files]
        if "-" in self._files:
            self._stdin = tempfile.NamedTemporaryFile(prefix="silkline-seeds-")  # noqa: SIM115
            shutil.copyfileobj(sys.stdin.buffer, self._stdin)
            self._stdin.flush()
        self.first = list(islice(self, READ_AHEAD))
        """The seeds that every worker knows, for scope and for credentials."""
        if self._files and not self.first:
            raise UsageError(f"there is no URL in {', '.join(self._files)}")

    def __iter__(self) -> Iterator[str]:
        yield from self._typed
        for name in self._files:
            path = Path(self._stdin.name if name == "-" else name)
            try:
                with path.open(encoding="utf-8-sig") as lines:
                    yield from (urls.seed_url(line) for line in lines if line.strip())
            except (OSError, UnicodeError) as error:
                raise UsageError(f"cannot read the seeds in {name}: {error}") from None

    @property
    def label(self) -> str:
        if self._typed:
            return urls.host_of(self._typed[0])
        return Path(self._files[0]).stem if self._files else "crawl"

    def definition(self) -> list[str]:
        typed = (urls.split_credentials(url)[0] for url in self._typed)
        return sorted({*typed, *map(os.path.normpath, self._files)})
