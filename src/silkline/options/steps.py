"""What a browser is to do on a page. Steps are data, so they are stored with their request.

Their tags and fields are part of the format.
"""

import os
from typing import Any, Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import force_setattr

from silkline.errors import UsageError


class _Step(Struct, frozen=True, omit_defaults=True):
    """Checks its own fields as it is made, so that a mistake shows in the spider's own line."""

    def _need(self, name: str, is_right: bool, what: str) -> None:
        if not is_right:
            raise UsageError(f"{type(self).__name__}'s {name} is {what}")

    def _need_text(self, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            self._need(name, isinstance(value, str) and bool(value.strip()), "some text")

    def _need_count(self, repeat: Any) -> None:
        self._need("repeat", type(repeat) is int and 0 < repeat <= 10_000, "from 1 to 10,000")


class Wait(_Step, frozen=True, tag="wait"):
    """Waits until a selector finds an element, or for a number of seconds.

    `state` is what the element is to be: `present`, `visible`, `hidden` or `absent`.
    """

    until: str | float
    state: Literal["present", "visible", "hidden", "absent"] = "present"

    def __post_init__(self) -> None:
        if isinstance(self.until, str):
            self._need_text("until")
        else:
            is_time = type(self.until) in (int, float) and 0 <= self.until <= 3600
            self._need("until", is_time, "a selector, or from 0 to 3,600 seconds")
        is_known = self.state in ("present", "visible", "hidden", "absent")
        self._need("state", is_known, "present, visible, hidden or absent")


class Click(_Step, frozen=True, tag="click"):
    """Clicks the first visible element that a selector finds, once there is one.

    With `repeat`, it clicks up to that many times, for as long as there is one that is not
    disabled. Then, or if it is `optional`, it is no failure if there is none from the start.
    """

    selector: str
    repeat: int = 1
    optional: bool = False

    def __post_init__(self) -> None:
        self._need_text("selector")
        self._need_count(self.repeat)
        self._need("optional", isinstance(self.optional, bool), "True or False")


class Fill(_Step, frozen=True, tag="fill"):
    """Replaces the text of a field, or chooses the option of a `<select>` by its value or label."""

    selector: str
    text: str

    def __post_init__(self) -> None:
        self._need_text("selector")
        self._need("text", isinstance(self.text, str), "text")

    def __repr__(self) -> str:
        return f"Fill({self.selector!r}, …)"  # it may be a password


class Press(_Step, frozen=True, tag="press"):
    """Presses a key in the element that a selector finds.

    The keys are `Enter`, `Escape`, `Tab`, `Backspace`, `PageUp`, `PageDown`, `Home`, `End`,
    `ArrowUp`, `ArrowDown`, `ArrowLeft` and `ArrowRight`.
    """

    selector: str
    key: str = "Enter"

    def __post_init__(self) -> None:
        self._need_text("selector", "key")
        self._need("key", self.key in KEY_CODES, f"one of {', '.join(KEY_CODES)}")


class Scroll(_Step, frozen=True, tag="scroll"):
    """Scrolls to the end of the page, and again while that makes it grow, up to `repeat` times."""

    repeat: int = 20

    def __post_init__(self) -> None:
        self._need_count(self.repeat)


class Script(_Step, frozen=True, tag="script"):
    """Runs JavaScript in the page: statements, an expression or a function, which may be async.

    Its value goes into `response.script_results`.
    """

    code: str

    def __post_init__(self) -> None:
        self._need_text("code")


class Screenshot(_Step, frozen=True, tag="screenshot"):
    """Saves a picture of the page on the worker's machine: a PNG, or a JPEG if its name says so."""

    path: str
    full_page: bool = True

    def __post_init__(self) -> None:
        if isinstance(self.path, os.PathLike):
            force_setattr(self, "path", os.fspath(self.path))
        self._need_text("path")
        self._need("full_page", isinstance(self.full_page, bool), "True or False")


Step: TypeAlias = Wait | Click | Fill | Press | Scroll | Script | Screenshot
KEY_CODES = {
    "Enter": 13,
    "Escape": 27,
    "Tab": 9,
    "Backspace": 8,
    "PageUp": 33,
    "PageDown": 34,
    "End": 35,
    "Home": 36,
    "ArrowLeft": 37,
    "ArrowUp": 38,
    "ArrowRight": 39,
    "ArrowDown": 40,
}


def read_render(value: Any) -> bool | list[Step]:
    """The `render` of a request. Raises ValueError."""
    if isinstance(value, bool):
        return value
    steps = list(value) if isinstance(value, list | tuple) else [value]
    if not all(isinstance(step, Step) for step in steps):
        raise ValueError("expected True, False or a list of steps, such as [Wait('.price')]")
    return steps or True


def steps_of(render: bool | list[Step] | None) -> list[Step]:
    return render if isinstance(render, list) else []


def acting_steps(render: bool | list[Step] | None) -> list[Step]:
    return [step for step in steps_of(render) if acts(step)]


def acts(step: Step) -> bool:
    """Whether it may change the page, as opposed to only looking at it."""
    return not isinstance(step, Wait | Screenshot)
