"""Finds the spider in a user's file."""

import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from silkline.errors import UsageError
from silkline.options.extras import extra
from silkline.spider import Spider


def load_spider(
    file: str, wanted: str | None, arguments: Sequence[str], scrapy_settings: Sequence[str] = ()
) -> Spider:
    given, theirs = pairs("-a", arguments), pairs("-s", scrapy_settings)
    kind = _find(Path(file), wanted)
    if issubclass(kind, Spider) and theirs:
        raise UsageError("-s is for Scrapy's settings; a silkline spider takes flags instead")
    with _their_fault(f"{kind.__name__} cannot start"):
        make = (
            kind
            if issubclass(kind, Spider)
            else partial(extra("scrapy", "scrapy").adapt, kind, theirs)
        )
        spider: Spider = make(**given)
        return spider


def _find(path: Path, wanted: str | None) -> Any:
    """A spider class, silkline's or Scrapy's."""
    in_project = "SCRAPY_SETTINGS_MODULE" in os.environ or any(
        (each / "scrapy.cfg").is_file() for each in (Path.cwd(), *Path.cwd().parents)
    )
    if in_project and path.suffix != ".py" and not path.is_file():
        with _their_fault("cannot load the Scrapy project"):
            return extra("scrapy.project", "scrapy").find(str(path))
    if in_project and find_spec("scrapy"):
        with _their_fault("cannot load the Scrapy project"):
            extra("scrapy.project", "scrapy").enter()
    module = _load(path)
    spiders = _spiders(module)
    if not spiders and "scrapy" in sys.modules:
        spiders = extra("scrapy.project", "scrapy").spiders_in(module)
    return _choose(spiders, wanted, path)


@contextmanager
def _their_fault(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        hint = ""
        if isinstance(error, ModuleNotFoundError) and error.name == "scrapy":
            hint = "; install silkline with its `scrapy` extra"
        raise UsageError(f"{what}: {_own_traceback(error)}{hint}") from None


def pairs(flag: str, words: Sequence[str]) -> dict[str, Any]:
    if not all(word.partition("=")[0] and "=" in word for word in words):
        raise UsageError(f"{flag} takes NAME=VALUE")
    return dict(word.split("=", 1) for word in words)


def _load(path: Path) -> ModuleType:
    try:
        source = path.read_bytes()
    except OSError as error:
        hint = f"; did you mean {path}.py?" if Path(f"{path}.py").is_file() else ""
        raise UsageError(f"cannot read the spider {path}: {error.strerror}{hint}") from None
    # Stored requests name their item classes by module, so the name must be the same each time.
    name = path.stem if path.stem not in sys.stdlib_module_names else f"{path.stem}_spider"
    name = f"{name}_spider" if name in sys.modules else name
    spec = spec_from_file_location(name, path.absolute())
    if spec is None:
        raise UsageError(f"{path} is not a Python file")
    sys.modules[name] = module = module_from_spec(spec)
    sys.path.insert(0, str(path.absolute().parent))
    # Not from cached bytecode, which can miss an edit made within the same second.
    with _their_fault(f"cannot load {path}"):
        exec(compile(source, path.absolute(), "exec"), vars(module))
    return module


def _spiders(module: ModuleType) -> list[type[Spider]]:
    classes = (each for each in vars(module).values() if isinstance(each, type))
    own = (each for each in classes if each.__module__ == module.__name__)
    return [each for each in dict.fromkeys(own) if issubclass(each, Spider)]


def _choose(spiders: list[type[Spider]], wanted: str | None, path: Path) -> type[Spider]:
    if not spiders:
        raise UsageError(f"{path} defines no subclass of silkline.Spider or scrapy.Spider")
    if wanted:
        found = [each for each in spiders if wanted in (each.name, each.__name__)]
        if len(found) > 1:
            found = [each for each in found if wanted == each.__name__]
    else:  # a class that another one extends is only its base
        found = [a for a in spiders if not any(a is not b and issubclass(b, a) for b in spiders)]
    if len(found) != 1:
        # A subclass inherits its base's name, and then only the classes' names tell them apart.
        names = [each.name for each in spiders]
        choices = (each.name if names.count(each.name) == 1 else each.__name__ for each in spiders)
        raise UsageError(f"choose a spider of {path} with --spider: {', '.join(choices)}")
    return found[0]


def _own_traceback(error: Exception) -> str:
    """The error, and the line of the user's code that it came from."""
    package = str(Path(__file__).parents[1])
    frames = traceback.extract_tb(error.__traceback__)
    own = [each for each in frames if not each.filename.startswith((package, "<"))]
    where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    kind = "" if isinstance(error, UsageError) else f"{type(error).__name__}: "
    return f"{kind}{error}{where}"
