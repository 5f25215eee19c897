"""A web crawler that loses no page and overloads no host."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from silkline.api import acrawl, crawl, stream
    from silkline.errors import (
        Blocked,
        LoggedOut,
        OutputError,
        Retry,
        SilklineError,
        Skip,
        Stop,
        StoreError,
        UsageError,
    )
    from silkline.options.settings import Settings
    from silkline.options.steps import Click, Fill, Press, Screenshot, Script, Scroll, Wait
    from silkline.outputs.own import Output
    from silkline.report import Report
    from silkline.search_index.hits import Hit, search
    from silkline.site import Check, Fetch, Site
    from silkline.spider import Spider
    from silkline.spider.download import Download
    from silkline.spider.request import Request
    from silkline.spider.response import Failure, Response

__all__ = [
    "Blocked",
    "Check",
    "Click",
    "Download",
    "Failure",
    "Fetch",
    "Fill",
    "Hit",
    "LoggedOut",
    "Output",
    "OutputError",
    "Press",
    "Report",
    "Request",
    "Response",
    "Retry",
    "Screenshot",
    "Script",
    "Scroll",
    "Settings",
    "SilklineError",
    "Site",
    "Skip",
    "Spider",
    "Stop",
    "StoreError",
    "UsageError",
    "Wait",
    "__version__",
    "acrawl",
    "crawl",
    "search",
    "stream",
]
_MODULES = (
    "errors",
    "options.settings",
    "options.steps",
    "spider.request",
    "spider.download",
    "search_index.hits",
    "report",
    "spider.response",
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
