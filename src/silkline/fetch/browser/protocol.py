"""What a browser does: it shows a document that was already fetched, and asks for all else."""

from collections.abc import Awaitable, Callable, Hashable
from typing import Any, Protocol

from msgspec import Struct

from silkline.fetch.protocol import Reply
from silkline.options.steps import Step, Wait
from silkline.rules.looks import Look
from silkline.rules.page_calls import PageCall


class Showing(Struct, kw_only=True):
    """A page to be rendered."""

    url: str
    stays: bool  # it is kept from going to another
    document: Reply
    steps: list[Step]
    timeout: float  # for the loading, and again for each step
    max_size: int
    wants_media: bool  # images, fonts, media and frames
    session: Hashable  # only pages of one session share a tab, and so what it has cached
    cookie_lines: list[bytes]
    storage: bytes  # as an earlier `Shown` had it, or nothing
    keeps_storage: bool
    # Answers one of the page's calls in the seconds that are given. None fails it.
    send: Callable[[PageCall, float], Awaitable[Reply | None]]

    @property
    def needs_a_screen(self) -> bool:
        return not all(isinstance(step, Wait) for step in self.steps)

    @property
    def audience(self) -> Hashable:
        """Pages with the same may follow each other in a tab."""
        return self.session, self.needs_a_screen


class Navigation(Struct):
    """The page has left for another, which is not fetched here."""

    call: PageCall
    steps_left: list[Step]


class Rendered(Struct):
    """The page as it stood after its last step."""

    html: bytes  # in UTF-8
    url: str  # where it says that it is, which a script can change
    script_results: list[Any]
    error: str  # the first that its scripts did not catch, if any
    look: Look | None  # unless it plainly has text


class Broken(Struct):
    """The page could not be rendered."""

    why: str
    retries: int | None = None  # if fewer than usual are worth it
    blameless: bool = False  # the whole browser went, for all that is known not by this page
    kind: str = "render"


class Shown(Struct):
    """How a page ended, and what it leaves behind."""

    ending: Rendered | Navigation | Broken
    calls: list[PageCall] = []
    cookies: tuple[list[bytes], list[bytes]] | None = None  # the tab's, before and after
    storage: bytes = b""


class Browser(Protocol):
    """It starts with the first page. Methods raise `BrowserError` if it cannot."""

    def require(self) -> None:
        """Make sure that there is a program to start."""

    async def show(self, showing: Showing) -> Shown:
        """Render a page, as soon as a tab is free. Cancelling it closes the tab."""

    async def close(self) -> None:
        """End the program."""
