"""Optional dependencies, which are imported only when a user asks for what needs them."""

from importlib import import_module
from typing import Any

from silkline.errors import UsageError


def extra(module: str, name: str) -> Any:
    """A module of silkline that needs an optional dependency."""
    try:
        return import_module(f"silkline.{module}")
    except ModuleNotFoundError as error:
        raise missing(str(error.name), name) from None


def missing(package: str, name: str) -> UsageError:
    return UsageError(
        f"this needs {package}: install silkline with its `{name}` extra,"
        f" as in pip install '.[{name}]'"
    )
