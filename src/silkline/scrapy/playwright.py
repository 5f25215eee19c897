"""What scrapy-playwright's settings and `meta` mean here. Neither it nor Playwright is loaded."""

from itertools import takewhile
from typing import TYPE_CHECKING, Any

import scrapy
from silkline.errors import UsageError
from silkline.options.steps import Script, Step, steps_of
from silkline.rules import urls
from silkline.scrapy.components import path_of
from silkline.scrapy.page_methods import steps_for
from silkline.spider.response import Response

if TYPE_CHECKING:
    from silkline.scrapy.crawler import Crawler
    from silkline.scrapy.settings import Mapped

_TIMEOUT = "PLAYWRIGHT_DEFAULT_NAVIGATION_TIMEOUT"
_TABS = "PLAYWRIGHT_MAX_PAGES_PER_CONTEXT"
_LAUNCH = "PLAYWRIGHT_LAUNCH_OPTIONS"
_NEEDLESS = {"PLAYWRIGHT_BROWSER_TYPE": "chromium", "PLAYWRIGHT_RESTART_DISCONNECTED_BROWSER": True}
_HARMLESS = ("headless", "timeout", "slow_mo", "devtools", "PLAYWRIGHT_MAX_CONTEXTS")
_USUAL_MS, _UNLIMITED_MS = 30_000, 3_600_000  # Playwright's default, and what stands for its 0
_MOST_TABS = 256
_DEFAULT_CONTEXT = "default"
# Without these the callback would get another page than it was written for.
_REFUSED = {
    "playwright_include_page": "use playwright_page_methods",
    "playwright_page": "use playwright_page_methods",
    "playwright_page_init_callback": "use playwright_page_methods",
    "playwright_page_event_handlers": "a native spider has response.calls",
    "playwright_context_kwargs": "give the request its headers, cookies or meta['proxy']",
}
# A step may change the address without leaving the page, and only the page knows of that.
_ADDRESS = Script("location.href")


def map_settings(crawler: "Crawler", mapped: "Mapped") -> None:
    theirs = crawler.settings
    handlers = theirs.getdict("DOWNLOAD_HANDLERS").values()
    if all(path_of(each).startswith("scrapy_playwright.") for each in handlers):
        mapped.honoured.add("DOWNLOAD_HANDLERS")
    try:
        tabs, launch = theirs.getint(_TABS), theirs.getdict(_LAUNCH)
        float(theirs[_TIMEOUT] or 0)  # so that a mistake shows before the first request
    except (ValueError, TypeError) as error:
        raise UsageError(f"a Scrapy setting cannot be read: {error}") from None
    if tabs:
        mapped.ours["tabs"] = min(tabs, _MOST_TABS)
    for option, value in launch.items():
        if option == "executable_path" and value:
            mapped.ours["browser"] = value
        elif value is not None and (option, value) != ("headless", True):
            what = f"{_LAUNCH}[{option!r}]"
            if option in _HARMLESS:
                crawler.left_out.harmless(what)
            else:
                crawler.left_out.matters(_LAUNCH, what)
    for name in sorted({str(name) for name in theirs} - {_TIMEOUT, _TABS, _LAUNCH}):
        if name.startswith("PLAYWRIGHT_") and theirs[name] not in (None, {}, _NEEDLESS.get(name)):
            if name in _HARMLESS:
                crawler.left_out.harmless(f"the setting {name}")
            else:
                crawler.left_out.matters(name, f"the setting {name}")


def options_for(request: scrapy.Request, crawler: "Crawler") -> dict[str, Any]:
    """The options of silkline's request that `meta["playwright"]` decides. Raises `UsageError`."""
    meta = request.meta
    for key, advice in _REFUSED.items():
        if meta.get(key):
            raise UsageError(
                f"meta[{key!r}] needs Playwright, which silkline does not run; {advice}"
            )
    if request.url.partition("#")[2].strip("!/?") and not urls.route_of(request.url):
        crawler.left_out.matters(
            "fragment", "a rendered URL's fragment, unless it begins with #/ or #!"
        )
    methods, goto = _methods(meta), meta.get("playwright_page_goto_kwargs") or {}
    for name in goto.keys() - {"timeout", "url", "wait_until"}:
        crawler.left_out.matters(
            "playwright_page_goto_kwargs", f"playwright_page_goto_kwargs[{name!r}]"
        )
    steps = [step for step, _ in _plan(methods)]
    # One timeout serves the page and each of its steps, so it is the longest that any is given.
    timeouts = [each.kwargs.get("timeout") for each in methods if each.method != "wait_for_timeout"]
    choices = goto.get("timeout"), crawler.settings[_TIMEOUT], _USUAL_MS
    timeouts.append(next(each for each in choices if each is not None))
    options: dict[str, Any] = {
        "render": steps or True,
        "timeout": max(float(ms) or _UNLIMITED_MS for ms in timeouts if ms is not None) / 1000,
        "follow_redirects": True,  # a browser does, whatever Scrapy is told
    }
    if (context := meta.get("playwright_context") or _DEFAULT_CONTEXT) != _DEFAULT_CONTEXT:
        options["cookie_jar"] = f"playwright:{context}"
    return options


def _methods(meta: dict[str, Any]) -> list[Any]:
    given = meta.get("playwright_page_methods") or ()
    if not isinstance(given, dict | list | tuple):
        raise UsageError("playwright_page_methods is a list or a dict of PageMethods")
    return list(given.values() if isinstance(given, dict) else given)


def _plan(methods: list[Any]) -> list[tuple[Step, Any]]:
    """Each step, with the method that it is for."""
    plan = [(step, method) for method in methods for step in steps_for(method)]
    if any(not method.method.startswith(("wait_", "screenshot")) for _, method in plan):
        plan.append((_ADDRESS, None))
    return plan


def fill_in(meta: dict[str, Any], response: Response) -> dict[str, str]:
    """Add what scrapy-playwright would have. Returns what is missing, by its name."""
    missing = {}
    meta.setdefault("playwright_context", _DEFAULT_CONTEXT)
    # It knows only of the redirects that the server made before the first page.
    if hops := list(takewhile(lambda hop: hop[1] >= 300, response.redirects)):
        meta["redirect_times"] = len(hops)
        meta["redirect_urls"] = [left.partition("#")[0] for left, _ in hops]
        meta["redirect_reasons"] = [status for _, status in hops]
    plan, results = _plan(_methods(meta)), list(response.script_results)
    if plan and not response.rendered and (response.status < 300 or response.request.accept_status):
        why = "page methods on a reply that is not HTML with a 2xx status"
        missing["playwright_page_methods"] = why
    # The results are those of the last page, and so of the last scripts.
    for step, method in reversed(plan):
        if isinstance(step, Script):
            is_lost = not results
            result = None if is_lost else results.pop()
            if method and method.method == "evaluate":
                method.result = result
                if is_lost and response.rendered:
                    missing["evaluate"] = "the result of an evaluate on a page that was then left"
    return missing


def address_of(response: Response) -> str:
    """What the browser's address bar would show."""
    if steps_of(response.request.render)[-1:] == [_ADDRESS] and response.script_results:
        address = response.script_results[-1]
        if isinstance(address, str) and address.startswith(urls.origin_of(response.url) + "/"):
            return address
    return response.url
