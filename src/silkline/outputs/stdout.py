"""JSON Lines on standard output. A kill may repeat the last batch."""

import os
import sys

from silkline.errors import OutputClosedError, OutputError
from silkline.outputs.irrevocable import Piped

CLOSED = "standard output was closed"


class Stdout(Piped):
    """See `silkline.outputs.protocol.Sink`."""

    def where(self, mark: bytes) -> str:
        return "standard output"

    def _send(self, items: list[bytes]) -> None:
        data = b"\n".join(items) + b"\n"
        # JSON escapes the other control characters that a terminal would obey.
        if b"\xc2" in data and sys.stdout.isatty():
            for code in range(0x80, 0xA0):
                data = data.replace(chr(code).encode(), b"\\u%04x" % code)
        try:
            if sys.stdout is not sys.__stdout__:  # as in a notebook
                sys.stdout.write(data.decode())
                return
            # Unbuffered, so that a reader that has stopped cannot keep the process from ending.
            while data:
                data = data[os.write(1, data) :]
        except BrokenPipeError:
            raise OutputClosedError(CLOSED, rewind=True) from None
        except OSError as error:
            raise OutputError(f"cannot write to standard output: {error.strerror}") from None


class Unprinted(Stdout):
    """For a command that shows its items in a form of its own once it has ended."""

    def _send(self, items: list[bytes]) -> None:
        pass
