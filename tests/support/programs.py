"""Finding the servers that some tests need."""

import os
import shutil
from pathlib import Path

import pytest

# Where scripts/install-servers puts what is not on everyone's PATH.
_ELSEWHERE = ["/usr/sbin", "/usr/local/sbin"]
_ELSEWHERE += [
    str(Path.home() / f".cache/silkline/{name}/bin") for name in ("mongodb", "valkey", "seaweedfs")
]
_ELSEWHERE += sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)


def require(program):
    """The path of `program`. Without it the test is skipped, or fails where CI=true."""
    found = shutil.which(program) or shutil.which(program, path=os.pathsep.join(_ELSEWHERE))
    return found or _do_without(program)


def require_path(path):
    """The same, for what a package keeps at a known place."""
    return Path(path) if Path(path).exists() else _do_without(path)


def _do_without(name):
    if os.environ.get("CI") == "true":
        pytest.fail(f"{name} is not installed, and CI may not skip its tests")
    pytest.skip(f"{name} is not installed; see scripts/install-servers")
