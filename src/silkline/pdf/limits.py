"""How much one PDF may cost, and the error for one that cannot be read."""

from typing import Literal

from silkline.errors import SilklineError

MAX_PAGES = 3000
MAX_CHARACTERS = 5_000_000  # of text and of links' targets
MAX_MEMORY = 768 << 20  # bytes of address space, for the process that reads it
SECONDS = 60

Cause = Literal["encrypted", "scanned", "broken", "huge"]


class UnreadablePdf(SilklineError):
    """A PDF gives no text, and would give none if it were tried again. `cause` says why."""

    def __init__(self, message: str, cause: Cause = "broken") -> None:
        super().__init__(message)
        self.cause = cause
