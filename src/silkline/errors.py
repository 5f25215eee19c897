"""The errors that silkline raises, and those that a callback raises to steer a crawl."""

import errno

OUT_OF_MEMORY = "out of memory; allow more (`ulimit -v`), or lower --concurrency or --max-size"
NO_FILES = "this machine has no file descriptors left; raise `ulimit -n` or lower --concurrency"
OUT_OF_FILES = (errno.EMFILE, errno.ENFILE)
_NO_MEMORY_IN_OTHER_WORDS = ("can't start new thread", "failed to map segment")


def shortage(error: BaseException) -> str | None:
    """What to tell the user, if an error came of running out of memory or of file descriptors."""
    number = getattr(error, "errno", None)
    text = str(error) if isinstance(error, RuntimeError | ImportError) else ""
    if number in OUT_OF_FILES or "Too many open files" in text:
        return NO_FILES
    is_worded_so = any(words in text for words in _NO_MEMORY_IN_OTHER_WORDS)
    if isinstance(error, MemoryError) or number == errno.ENOMEM or is_worded_so:
        return OUT_OF_MEMORY
    return shortage(error.__context__) if error.__context__ else None


class SilklineError(Exception):
    """The root of every error that silkline raises. Its message says what to do next."""


class UsageError(SilklineError, ValueError):
    """A setting, a seed, a spider or a request is wrong as written."""


class StoreError(SilklineError):
    """The crawl's state cannot be read or written."""


class OutputError(SilklineError):
    """An output cannot be written."""


class OutputUnreachableError(OutputError):
    """An output's server does not answer, which may pass."""


class OutputClosedError(OutputError):
    """Whatever was reading the items wants no more. With `rewind`, the next reader gets all."""

    def __init__(self, message: str, rewind: bool = False) -> None:
        super().__init__(message)
        self.rewind = rewind


class PageLimitError(SilklineError):
    """A page is past one of the stated limits. It fails, and no callback is to blame."""

    def __init__(self, message: str, kind: str = "too_large") -> None:
        super().__init__(message)
        self.kind = kind


class NetworkError(SilklineError):
    """This machine, or its proxy, cannot send requests. No host is to blame."""


class BrowserError(NetworkError):
    """There is no browser to render with, or it will not start. No page is to blame."""


class Retry(Exception):
    """Raise in a callback to fetch the page again, as for an error page sent as 200.

    It uses the same limits, backoff and counters as any retry. Once they are used up, the request
    fails as `rejected`.
    """


class Blocked(Exception):
    """Raise in a callback when the page is a refusal, such as a captcha.

    If a page that worked earlier is refused too, the host is held, and after `patience` its
    requests fail as `blocked`. Otherwise only this one does.
    """


class Skip(Exception):
    """Raise in a callback to leave its page out. It is listed under `failures --skipped`.

    Yielded instead, it keeps the rest of what the callback gives; with `url`, it lists that URL,
    once, and not the page.
    """

    def __init__(self, reason: str = "", *, kind: str = "spider", url: str | None = None) -> None:
        super().__init__(reason)
        self.kind = kind
        self.url = url


class Stop(Exception):
    """Raise in a callback to end the crawl on every worker, with exit status 3.

    The page goes back to the queue, and the same command resumes from there.
    """

    def __str__(self) -> str:
        return super().__str__() or "the spider raised Stop"


class LoggedOut(Exception):
    """Raise in a callback to have the spider's `login()` run again and the request repeated."""
