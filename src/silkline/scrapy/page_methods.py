"""scrapy-playwright's `PageMethod`s as steps. One that has no true counterpart is refused."""

import inspect
import json
import os
import re
from collections.abc import Callable
from typing import Any

from silkline.errors import UsageError
from silkline.options.steps import Click, Fill, Press, Screenshot, Script, Step, Wait
from silkline.spider import stored_arguments

# These say how long or how carefully to try, and not what to do.
_MANNER = frozenset({"delay", "force", "no_wait_after", "polling", "strict", "timeout"})
_STATES: dict[str, Any] = {
    "attached": "present",
    "detached": "absent",
    "visible": "visible",
    "hidden": "hidden",
}
_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
_ONLY_PLAYWRIGHTS = re.compile(
    r">>|^text=/|^\.\.|^(?!css=|text=|xpath=)[\w:*-]+=|^(?!text=).*(?::has-text\((?!''\)$)"
    r"|:visible\b|:(?:text|text-is|text-matches|nth-match|light|near|above|below|\w+-of)\()"
)
_CALL = "(value => typeof value === 'function' ? value({arg}) : value)({code})"
_POLL = "async () => {{ while (!await ({test})) await new Promise(go => setTimeout(go, 50)) }}"
_SET_BOX = """async () => {{
  await __silkline.waitFor({selector}, "usable");
  document.activeElement?.blur();
  __silkline.focus({selector});
  let box = document.activeElement;
  while (box.shadowRoot?.activeElement) box = box.shadowRoot.activeElement;
  if (!box.matches("[type=checkbox], [type=radio]")) throw Error("it is not a box to check");
  if (box.checked !== {wanted}) box.click();
  if (box.checked !== {wanted}) throw Error("a click did not change the box");
}}"""


def is_page_method(kind: type) -> bool:
    """A spider that has any has imported their class, so silkline never needs to."""
    theirs = stored_arguments.find_class("scrapy_playwright.page:PageMethod")
    return theirs is not None and issubclass(kind, theirs)


def steps_for(method: Any) -> list[Step]:
    """Raises `UsageError`, which leaves out the arguments, as one may be a password."""
    if not is_page_method(type(method)):
        raise UsageError(f"playwright_page_methods holds a {type(method).__name__}")
    name = method.method
    try:
        if not isinstance(name, str):
            name = getattr(name, "__name__", "a callable")
            raise UsageError('there is no Playwright page to call it with; use "evaluate"')
        if name not in _METHODS:
            raise UsageError(f"the methods are {', '.join(_METHODS)}")
        signature = inspect.signature(_METHODS[name])
        named = {
            key: value
            for key, value in method.kwargs.items()
            if key in signature.parameters or not (key in _MANNER or value is None)
        }
        signature.bind(*method.args, **named)  # its errors do not name the function below
        return _METHODS[name](*method.args, **named)
    except (UsageError, TypeError, ValueError) as error:
        raise UsageError(f"PageMethod({name!r}) cannot run under silkline: {error}") from None


def _selector(given: str) -> str:
    """Playwright's `text="…"` is exact, where that of a step is found within any text."""
    selector = str.strip(given)
    if exact := re.fullmatch(r"""(?:text=)?("[^"\\]*"|'[^'\\]*')""", selector):
        text = f"normalize-space({exact[1]})"
        button = f"self::input[@type='submit' or @type='button'][@value={text}]"
        return f"//body//*[not(self::script)][text()[normalize-space()={text}] or {button}]"
    if _ONLY_PLAYWRIGHTS.search(_QUOTED.sub("''", selector)):
        raise UsageError(
            f"{given!r} is not CSS, CSS that ends in :has-text('…'), text=… or XPath from the root"
        )
    return selector


def _wait_for_selector(selector: str, state: str | None = None) -> list[Step]:
    if (ours := _STATES.get(state or "visible")) is None:
        raise UsageError("its state is attached, detached, visible or hidden")
    return [Wait(_selector(selector), ours)]


def _wait_for_timeout(timeout: float) -> list[Step]:
    return [Wait(timeout / 1000)]


def _nothing(state: str | None = None) -> list[Step]:
    return []


def _wait_for_function(expression: str, arg: Any = None) -> list[Step]:
    # Not through `eval`, which a page's security policy may forbid once the script has paused.
    code = f"(\n{str.strip(expression).rstrip(';')}\n)"
    return [Script(_POLL.format(test=_CALL.format(code=code, arg=json.dumps(arg))))]


def _wait_for_url(url: str, wait_until: str | None = None) -> list[Step]:
    if not isinstance(url, str) or {"{", "\\"} & set(url):
        raise UsageError("its URL is text, in which only * and ** stand for other text")
    pattern = re.escape(url).replace(r"\*\*", ".*").replace(r"\*", "[^/]*")
    return _wait_for_function("pattern => RegExp(pattern).test(location.href)", f"^{pattern}/?$")


def _click(selector: str, button: str | None = None, click_count: int | None = None) -> list[Step]:
    if button not in (None, "left") or click_count not in (None, 1):
        raise UsageError("it clicks once, with the left button")
    return [Click(_selector(selector))]


def _fill(selector: str, value: str) -> list[Step]:
    return [Fill(_selector(selector), value)]


def _type(selector: str, text: str) -> list[Step]:
    line = str.removesuffix(text, "\n")
    if "\n" in line:
        raise UsageError('it types one line; use "fill"')
    return _fill(selector, line) + (_press(selector, "Enter") if line != text else [])


def _press(selector: str, key: str) -> list[Step]:
    return [Press(_selector(selector), key)]


def _select_option(selector: str, value: Any = None, label: Any = None) -> list[Step]:
    given = [each for each in (value, label) if each is not None]
    options = [one for each in given for one in ([each] if isinstance(each, str) else each)]
    if len(options) != 1:
        raise UsageError("it chooses one option, by its value or label")
    return _fill(selector, options[0])


def _set_checked(selector: str, checked: bool) -> list[Step]:
    selector, wanted = _selector(selector), json.dumps(bool(checked))
    return [Wait(selector), Script(_SET_BOX.format(selector=json.dumps(selector), wanted=wanted))]


def _evaluate(expression: str, arg: Any = None) -> list[Step]:
    code = str.strip(expression)
    if re.match(r"(async\s+)?function\b", code):  # or it would be a declaration, with no value
        code = f"({code.rstrip(';')}\n)"
    return [Script(_CALL.format(code=f"(0, eval)({json.dumps(code)})", arg=json.dumps(arg)))]


def _screenshot(*, path: Any = None, full_page: Any = False, type: str | None = None) -> list[Step]:
    if not path:
        raise UsageError("it needs a path, as the picture is not kept in its result")
    is_jpeg = os.fspath(path).lower().endswith((".jpg", ".jpeg"))
    if type not in (None, "jpeg" if is_jpeg else "png"):
        raise UsageError("its path must be named for its type")
    return [Screenshot(path, bool(full_page))]


_METHODS: dict[str, Callable[..., list[Step]]] = {
    "wait_for_selector": _wait_for_selector,
    "wait_for_timeout": _wait_for_timeout,
    "wait_for_load_state": _nothing,  # a page settles after it loads, and after each step
    "wait_for_function": _wait_for_function,
    "wait_for_url": _wait_for_url,
    "bring_to_front": _nothing,  # every tab runs as if it were
    "click": _click,
    "fill": _fill,
    "type": _type,
    "press": _press,
    "select_option": _select_option,
    "check": lambda selector: _set_checked(selector, True),
    "uncheck": lambda selector: _set_checked(selector, False),
    "set_checked": _set_checked,
    "evaluate": _evaluate,
    "screenshot": _screenshot,
}
