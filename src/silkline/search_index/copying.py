"""Copying the file that an update starts from."""

import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from silkline.search_index import checksum


def copy_best(files: Sequence[Path], choose: Callable[[], list[Path]], path: Path) -> bool:
    """Copy the first sound file that `choose` gives, and say whether there was one.

    Choosing takes about as long as copying, so meanwhile the first of `files` is copied on trial.
    """
    likely = next((file for file in files if file.is_file()), None)
    trial = _Copy(likely, path) if likely else None
    chosen: list[Path] = []
    try:
        chosen = choose()
    finally:
        if trial and chosen[:1] != [likely]:
            trial.cancel()
            trial = None
    if trial and trial.wait():
        return True
    return any(_Copy(file, path).wait() for file in chosen[bool(trial) :])


class _Copy:
    """One that a thread is making."""

    def __init__(self, source: Path, path: Path) -> None:
        self._source, self._path = source, path
        self._is_wanted, self._is_sound = True, False
        self._thread = threading.Thread(target=self._run, name="silkline-copy", daemon=True)
        self._thread.start()

    def wait(self) -> bool:
        """Whether it can be trusted. If not, nothing is left of it."""
        self._thread.join()
        if not self._is_sound:
            self._path.unlink(missing_ok=True)
        return self._is_sound

    def cancel(self) -> None:
        self._is_wanted = False
        self._thread.join()
        self._path.unlink(missing_ok=True)

    def _run(self) -> None:
        # If it is the disk that is full, the full build will say so.
        with suppress(OSError), closing(self._copy_blocks()) as blocks:
            self._is_sound = checksum.holds(blocks)

    def _copy_blocks(self) -> Generator[bytes, None, None]:
        with self._source.open("rb") as source, self._path.open("wb") as copy:
            for block in checksum.blocks(source):
                if not self._is_wanted:
                    return
                copy.write(block)
                yield block
