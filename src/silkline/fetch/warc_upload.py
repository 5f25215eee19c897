"""`--warc s3://…`: files are written on this machine, and moved to the bucket once whole."""

from contextlib import suppress
from pathlib import Path

from silkline.options.extras import extra
from silkline.rules import urls


class WarcUpload:
    """`folder` outlasts a kill, so that the next command moves what this one could not."""

    def __init__(self, url: str, patience: float, beside: Path) -> None:
        self._bucket = extra("outputs.bucket", "s3").Bucket(url, patience)
        self._prefix = self._bucket.key.strip("/")
        self.folder = beside / f"warc-{urls.fingerprint(self._bucket.url.rstrip('/'))[:4].hex()}"

    def prepare(self) -> None:
        self._bucket.vet(self._prefix)

    def move_whole_files(self) -> None:
        for path in sorted(self.folder.glob("*.warc.gz")):
            with suppress(FileNotFoundError), path.open("rb") as file:  # or another worker has
                self._bucket.put(f"{self._prefix}/{path.name}".lstrip("/"), file)
                path.unlink()
