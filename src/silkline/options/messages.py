"""Values as a message shows them."""

import difflib
import re
from collections.abc import Iterable


def proxy_name(proxy: str) -> str:
    """Its host and port, to be shown."""
    return proxy.rpartition("@")[2].rpartition("://")[2].rstrip("/")


def without_password(text: str) -> str:
    """Text that is safe to show, with the password of any URL in it hidden."""
    text = re.sub(r"(?i)([?&;\s][a-z_]*password=)[^\s&]*", r"\1***", text)
    # USER:PASSWORD@HOST is how a message shows the form of a URL.
    text = re.sub(r"(://(?!USER:PASSWORD@HOST\b)[^\s:/@]*):[^\s/]*@", r"\1:***@", text)
    # A database's password may have been typed with a slash in it, or with no user before it.
    return re.sub(
        r"((?:(?:redis|valkey)[\w+-]*|postgres(?:ql)?|s3|mongodb(?:\+srv)?)://(?!USER:PASSWORD@HOST\b)(?:[^\s:/@]*:)?)\S*@",
        r"\1***@",
        text,
    )


def nearest(wrong: str, right: Iterable[str], likeness: float = 0.6) -> str | None:
    return next(iter(difflib.get_close_matches(wrong.lower(), list(right), 1, likeness)), None)


def suggestion(wrong: str, right: Iterable[str]) -> str:
    """The end of a message about a misspelt name."""
    close = nearest(wrong, right)
    return f"; did you mean {close!r}?" if close else ""


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, seconds = divmod(round(seconds), 60)
    return (
        f"{minutes // 60} h {minutes % 60} min" if minutes >= 60 else f"{minutes} min {seconds} s"
    )
