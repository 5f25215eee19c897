"""Turns a PDF into a plain HTML page, which is then read like any other.

`children.py` starts a process for each document. There `child.py` sets the limits, `reading.py`
asks pdfium for the text, `lines.py`, `margins.py`, `headings.py` and `blocks.py` find its
structure, and `markup.py` writes it out.
"""

from importlib.util import find_spec
from pathlib import Path

from silkline.options.extras import missing
from silkline.pdf.limits import SECONDS, UnreadablePdf

__all__ = ["UnreadablePdf", "require", "to_html"]


def require() -> None:
    """Raises `UsageError` unless the `pdf` extra is installed."""
    _pdfium_folder()


async def to_html(body: bytes, seconds: float = SECONDS) -> str:
    """A PDF as an HTML page. `seconds` does not count the wait for a free core.

    Raises `UnreadablePdf` if the document is at fault, and another `SilklineError` if this
    machine is.
    """
    # Every child imports this package too, and asyncio would double the time it takes to start.
    from silkline.pdf.children import convert

    return await convert(body, seconds, _pdfium_folder())


def _pdfium_folder() -> Path:
    """Where pypdfium2 is installed, found without loading it."""
    spec = find_spec("pypdfium2")
    if not (spec and spec.origin):
        raise missing("pypdfium2", "pdf")
    return Path(spec.origin).parents[1]
