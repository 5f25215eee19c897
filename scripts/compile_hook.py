"""Has a wheel's hottest modules compiled by mypyc, if a C compiler is there to do it.

Each compiled module lies beside its source, and Python prefers it. An editable install has none,
so that a change to the source always shows.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Under silkline/extract. They can define no msgspec Struct and no subclass of a built-in type,
# and mypyc makes a list of each generator expression that is not read on the spot.
MODULES = (
    "allowance",
    "content/builder",
    "content/code",
    "content/inline",
    "content/looks",
    "content/markdown",
    "content/markup",
    "content/names",
    "content/plain",
    "content/reader",
    "text",
)
# mypyc checks at run time the types that it saw in these. It needs no others.
TOOLS = ["mypy~=2.5.0", "setuptools>=77", "msgspec>=0.23", "selectolax>=1.0"]


class CompileHook(BuildHookInterface):
    """Works on a copy of the source, so that it leaves nothing behind."""

    def dependencies(self) -> list[str]:
        return TOOLS

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._copy = tempfile.TemporaryDirectory(prefix="silkline-build-")
        if version == "editable":
            return
        folder = Path(self._copy.name)
        shutil.copytree(Path(self.root, "src", "silkline"), folder / "silkline")
        if subprocess.run([sys.executable, __file__], cwd=folder, check=False).returncode:
            self.app.display_warning("silkline could not be compiled, and will be plain Python")
            return
        for file in (folder / "silkline").rglob("*.so"):
            build_data["force_include"][str(file)] = str(file.relative_to(folder))
        build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._copy.cleanup()


def compile_here() -> None:
    from mypyc.build import mypycify
    from setuptools import setup

    flags = ["--ignore-missing-imports", "--follow-imports=silent"]
    sources = [f"silkline/extract/{name}.py" for name in MODULES]
    extensions = mypycify(
        flags + sources, opt_level="2", debug_level="0", group_name="silkline.compiled"
    )
    setup(packages=[], ext_modules=extensions, script_args=["-q", "build_ext", "--inplace"])


if __name__ == "__main__":
    compile_here()
