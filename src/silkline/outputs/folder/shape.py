"""A folder of pages, as the thing that a built output puts on disk."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from silkline.outputs import files
from silkline.outputs.folder import guards, manifest, swap, system
from silkline.outputs.folder.manifest import Manifest
from silkline.outputs.shape import Found


class Folder:
    """See `silkline.outputs.shape.Shape`."""

    ending = "/"

    def probe(self, path: Path) -> bool:
        guards.refuse_unfit(path)
        return self.is_occupied(path)

    def is_occupied(self, path: Path) -> bool:
        return files.size(path / manifest.NAME) > 0

    def stamp(self, path: Path) -> int:
        return Manifest(path).stamp

    def inspect(self, path: Path, stamp: int, run: str) -> Found:
        if not (path / manifest.NAME).exists():
            return Found(is_current=False)
        listed = Manifest(path)
        changed = listed.changed()
        if edited := next(filter(os.path.lexists, changed), None):
            remedy = f"--overwrite writes it again, and keeps yours as {edited.name}.kept"
            return Found(False, f"{edited} has changed since this crawl wrote it; {remedy}")
        if listed.stamp != stamp and not files.is_signed(path / manifest.NAME, run):
            remedy = "--overwrite replaces its pages"
            return Found(False, f"{path}/ has changed since this crawl wrote it; {remedy}")
        return Found(is_current=listed.stamp == stamp and not changed)

    def sign(self, path: Path, run: str) -> None:
        files.sign(path / manifest.NAME, run)

    def sync(self, draft: Path) -> None:
        system.sync_tree(draft)

    def discard(self, draft: Path) -> None:
        # Under a new name, a builder that is still at work cannot publish what is left of it.
        doomed = draft.with_name(draft.name[:-8] + os.urandom(4).hex())
        with suppress(OSError):
            shutil.rmtree(draft.rename(doomed))

    def replace(self, new: Path, path: Path) -> None:
        swap.replace(new, path)

    def remove(self, old: Path, heir: Path) -> None:
        swap.remove(old, heir)

    def mend(self, path: Path) -> None:
        swap.mend(path)
        swap.mend(files.partial(path))
