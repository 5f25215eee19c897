"""Install and bundle the sites once, outside the repository."""

import fcntl
import hashlib
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.errors import BenchmarkError

_HERE = Path(__file__).parent
_INSTALL = ("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock")
_PATIENCE = 600


def build() -> Path:
    """A folder with one folder for each site. Several processes may ask at once."""
    sources = _sources()
    cache = Path.home() / ".cache/silkline/apps"
    built = cache / hashlib.sha256(repr(sources).encode()).hexdigest()[:16]
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not built.exists():
            _bundle(sources, built)
    return built


def _sources() -> dict[str, bytes]:
    return {
        file.relative_to(_HERE).as_posix(): file.read_bytes()
        for file in sorted(_HERE.rglob("*"))
        if file.is_file() and file.suffix not in {".py", ".pyc"}
    }


def _bundle(sources: dict[str, bytes], built: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="partial-", dir=built.parent) as name:
        folder = Path(name)
        for path, content in sources.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        _run(folder, *_INSTALL, "--no-update-notifier")
        _run(folder, "node", "bundle.js")
        # In one step, so that a build that was cut short is never taken for a whole one.
        (folder / "dist").rename(built)


def _run(folder: Path, program: str, *arguments: str) -> None:
    if not shutil.which(program):
        raise BenchmarkError(f"{program} is missing; install Node.js 20 or later, with npm")
    try:
        done = subprocess.run(
            [program, *arguments], cwd=folder, capture_output=True, timeout=_PATIENCE, check=False
        )
    except subprocess.TimeoutExpired:
        raise BenchmarkError(f"{program} was still running after {_PATIENCE} s") from None
    if done.returncode:
        log = done.stderr.decode(errors="replace")[-4000:]
        raise BenchmarkError(f"{program} exited {done.returncode}:\n{log}")
