"""Finds the spider in a user's file."""

import sys
import traceback
from collections.abc import Sequence
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from silkline.errors import UsageError
from silkline.spider import Spider


def load_spider(file: str, wanted: str | None, arguments: Sequence[str]) -> Spider:
    path = Path(file)
    kind = _choose(_spiders(_load(path)), wanted, path)
    given = pairs("-a", arguments)
    try:
        return kind(**given)
    except Exception as error:
        raise UsageError(f"{kind.__name__} cannot start: {_own_traceback(error)}") from None


def pairs(flag: str, words: Sequence[str]) -> dict[str, Any]:
    if not all(word.partition("=")[0] and "=" in word for word in words):
        raise UsageError(f"{flag} takes NAME=VALUE")
    return dict(word.split("=", 1) for word in words)


def _load(path: Path) -> ModuleType:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read the spider {path}: {error.strerror}") from None
    # Stored requests name their item classes by module, so the name must be the same each time.
    name = path.stem if path.stem not in sys.stdlib_module_names else f"{path.stem}_spider"
    name = f"{name}_spider" if name in sys.modules else name
    spec = spec_from_file_location(name, path.absolute())
    if spec is None:
        raise UsageError(f"{path} is not a Python file")
    sys.modules[name] = module = module_from_spec(spec)
    sys.path.insert(0, str(path.absolute().parent))
    try:  # not from cached bytecode, which can miss an edit made within the same second
        exec(compile(source, path.absolute(), "exec"), vars(module))
    except Exception as error:
        raise UsageError(f"cannot load {path}: {_own_traceback(error)}") from None
    return module


def _spiders(module: ModuleType) -> list[type[Spider]]:
    classes = (each for each in vars(module).values() if isinstance(each, type))
    own = (each for each in classes if each.__module__ == module.__name__)
    return [each for each in dict.fromkeys(own) if issubclass(each, Spider)]


def _choose(spiders: list[type[Spider]], wanted: str | None, path: Path) -> type[Spider]:
    if not spiders:
        raise UsageError(f"{path} defines no subclass of silkline.Spider")
    if wanted:
        found = [each for each in spiders if wanted in (each.name, each.__name__)]
    else:  # a class that another one extends is only its base
        found = [a for a in spiders if not any(a is not b and issubclass(b, a) for b in spiders)]
    if len(found) != 1:
        names = ", ".join(each.name for each in spiders)
        raise UsageError(f"choose a spider of {path} with --spider: {names}")
    return found[0]


def _own_traceback(error: Exception) -> str:
    """The error, and the line of the user's code that it came from."""
    package = str(Path(__file__).parents[1])
    frames = traceback.extract_tb(error.__traceback__)
    own = [each for each in frames if not each.filename.startswith((package, "<"))]
    where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    kind = "" if isinstance(error, UsageError) else f"{type(error).__name__}: "
    return f"{kind}{error}{where}"
