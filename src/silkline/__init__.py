"""A web crawler that loses no page and overloads no host."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from silkline.version import __version__

if TYPE_CHECKING:
    from silkline.api import acrawl, crawl, stream
    from silkline.errors import (
        LoggedOut,
        OutputError,
        Retry,
        SilklineError,
        Skip,
        Stop,
        StoreError,
        UsageError,
    )
    from silkline.index.hits import Hit, search
    from silkline.model import Request
    from silkline.outputs.own import Output
    from silkline.report import Report
    from silkline.response import Failure, Response
    from silkline.settings import Settings
    from silkline.site import Check, Fetch, Site
    from silkline.spider import Spider

__all__ = [
    "Check",
    "Failure",
    "Fetch",
    "Hit",
    "LoggedOut",
    "Output",
    "OutputError",
    "Report",
    "Request",
    "Response",
    "Retry",
    "Settings",
    "SilklineError",
    "Site",
    "Skip",
    "Spider",
    "Stop",
    "StoreError",
    "UsageError",
    "__version__",
    "acrawl",
    "crawl",
    "search",
    "stream",
]
_MODULES = (
    "errors",
    "settings",
    "model",
    "index.hits",
    "report",
    "response",
    "spider",
    "api",
    "site",
    "outputs.own",
)


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `silkline --help` does not wait for libcurl and the parsers.
    for module in _MODULES if name in __all__ else ():
        if found := getattr(import_module(f"silkline.{module}"), name, None):
            globals()[name] = found
            return found
    raise AttributeError(f"module 'silkline' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
