"""Where `--files` keeps them: a folder, or a prefix in S3. Methods block, and raise OSError."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from silkline.errors import OutputError, UsageError
from silkline.options.extras import extra
from silkline.options.settings import Settings


class FileFolder:
    """On this machine. `drafts` is where a file is while it arrives."""

    is_remote = False

    def __init__(self, path: Path) -> None:
        self._path = path
        self.drafts = path / ".arriving"

    def __str__(self) -> str:
        return str(self._path)

    def prepare(self) -> None:
        self.drafts.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=self.drafts).close()

    def has(self, name: str, size: int) -> bool:
        try:
            return (self._path / name).stat().st_size == size
        except OSError:
            return False

    def read(self, name: str, length: int) -> bytes:
        with (self._path / name).open("rb") as file:
            return file.read(length)

    def take(self, draft: IO[bytes], name: str) -> None:
        """Returns once the file is there for good."""
        path = self._path / name
        os.fchmod(draft.fileno(), self._path.stat().st_mode & 0o666)
        os.fsync(draft.fileno())
        path.parent.mkdir(exist_ok=True)
        Path(draft.name).replace(path)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


class _InBucket(FileFolder):
    """A file arrives on this machine, and is uploaded once it is wanted."""

    is_remote = True

    def __init__(self, url: str, patience: float) -> None:
        self._bucket = extra("outputs.bucket", "s3").Bucket(url, patience)
        self._prefix = self._bucket.key.strip("/")
        self.drafts = Path(tempfile.gettempdir(), f"silkline-arriving-{os.getuid()}")

    def __str__(self) -> str:
        return str(self._bucket.url)

    def _key(self, name: str) -> str:
        return f"{self._prefix}/{name}".lstrip("/")

    def prepare(self) -> None:
        super().prepare()
        self._bucket.vet(self._prefix)

    def has(self, name: str, size: int) -> bool:
        try:
            found = self._bucket.find(self._key(name))
        except (OutputError, UsageError):
            return False
        return found is not None and found.size == size

    def read(self, name: str, length: int) -> bytes:
        with _as_os_error():
            return bytes(self._bucket.read(self._key(name), length))

    def take(self, draft: IO[bytes], name: str) -> None:
        with _as_os_error():
            self._bucket.put(self._key(name), Path(draft.name))


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except (OutputError, UsageError) as error:
        raise OSError(0, str(error)) from None


def folder_of(settings: Settings) -> FileFolder | None:
    """The same one each time, since a bucket's has connections."""
    if settings.files and "_file_folder" not in vars(settings):
        place = str(settings.files)
        is_remote = place.startswith("s3://")
        folder = _InBucket(place, settings.patience) if is_remote else FileFolder(Path(place))
        vars(settings)["_file_folder"] = folder
    return vars(settings).get("_file_folder")
