"""Optional dependencies, which are imported only when a user asks for what needs them."""

from importlib import import_module
from typing import Any

from silkline.errors import UsageError


def extra(module: str, name: str) -> Any:
    """A module of silkline that needs an optional dependency."""
    try:
        return import_module(f"silkline.{module}")
    except ModuleNotFoundError as error:
        raise UsageError(
            f"this needs {error.name}: install silkline with its `{name}` extra,"
            f" as in pip install '.[{name}]'"
        ) from None
