"""Finding the servers that some tests need."""

import os
import shutil

import pytest


def require(program):
    """The path of `program`. Without it the test is skipped, or fails where CI=true."""
    found = shutil.which(program) or shutil.which(program, path="/usr/sbin:/usr/local/sbin")
    if found:
        return found
    if os.environ.get("CI") == "true":
        pytest.fail(f"{program} is not installed, and CI may not skip its tests")
    pytest.skip(f"{program} is not installed")
