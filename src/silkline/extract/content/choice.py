"""What a user may say about the content of pages."""

from dataclasses import dataclass

from silkline.errors import UsageError
from silkline.options import values

MAIN, ALL = "main", "all"
CHUNK_SIZE, SMALLEST_CHUNK = 2000, 50


@dataclass(frozen=True)
class Choice:
    """`content` is `main`, `all` or a CSS selector, and `drop` has selectors too."""

    content: str = MAIN
    drop: tuple[str, ...] = ()
    plain_links: bool = False
    chunk_size: int = CHUNK_SIZE

    def __post_init__(self) -> None:
        for flag, selector in ("--content", self.content), *(("--drop", s) for s in self.drop):
            try:
                values.selector(selector)
            except ValueError as error:
                raise UsageError(f"{flag}: {error}") from None
        if type(self.chunk_size) is not int or self.chunk_size < SMALLEST_CHUNK:
            raise UsageError(f"--chunk-size is a whole number of at least {SMALLEST_CHUNK}")

    @property
    def is_selector(self) -> bool:
        return self.content not in (MAIN, ALL)
