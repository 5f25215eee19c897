"""A crawl's failures, grouped by cause or listed a page at a time."""

import re
from contextlib import aclosing
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import PurePath

import msgspec

from silkline.control.reader import Reader
from silkline.report import ListedRequest

_GROUPED = 10_000  # they are read again for every refresh
_CAUSES = 50
_EXAMPLES = 5
_LISTED = 500
_FRAME = re.compile(r'^[ |]*File "(.*)", line (\d+), in (.*)', re.MULTILINE)
_HOST = re.compile(r"://(?:[^/@\s]*@)?([\w.-]+)")
_DETAIL = re.compile(r"""\(at \S+\)|https?://\S+|'[^']*'|"[^"]*"|\d+|\s""")


@dataclass
class Cause:
    """Failures that differ only in their details."""

    key: str
    place: str | None  # in the spider's code, if that raised
    count: int = 0
    examples: list[ListedRequest] = field(default_factory=list)


@dataclass(frozen=True)
class Causes:
    """The commonest causes of the first `read` failures."""

    shown: list[Cause]
    read: int
    is_cut: bool

    @property
    def others(self) -> int:
        return self.read - sum(cause.count for cause in self.shown)


async def causes(reader: Reader) -> Causes:
    found: dict[str, Cause] = {}
    read, is_cut = 0, False
    async with aclosing(reader.listed(skipped=False)) as failures:
        async for failure in failures:
            if is_cut := read == _GROUPED:
                break
            read += 1
            if (key := _key(failure)) not in found:
                found[key] = Cause(key, _place(failure))
            cause = found[key]
            cause.count += 1
            if len(cause.examples) < _EXAMPLES:
                cause.examples.append(failure)
    return Causes(sorted(found.values(), key=lambda cause: -cause.count)[:_CAUSES], read, is_cut)


async def listed(reader: Reader, key: str, after: int) -> tuple[list[ListedRequest], int | None]:
    """Failures with one cause, or with any, and the `after` for the next page if there is one."""
    failures: list[ListedRequest] = []
    while lines := await reader.store.records(False, after, _LISTED):
        for number, line in lines:
            failure = msgspec.json.decode(line, type=ListedRequest)
            if not key or _key(failure) == key:
                if len(failures) == _LISTED:
                    return failures, after
                failures.append(failure)
            after = number
    return failures, None


def _key(failure: ListedRequest) -> str:
    """An error is known by its type and where it was raised, and all else by its wording."""
    if frames := _FRAME.findall(failure.traceback or ""):
        mark = f"{failure.message.partition(':')[0]} {frames}"
    else:
        message = failure.message[:300]
        for host in _HOST.findall(f"{failure.url} {message}"):  # as in "could not resolve a.test"
            message = message.replace(f" {host}", "")
        mark = f"{failure.status} {_DETAIL.sub('', message)}"
    return blake2b(f"{failure.kind} {mark}".encode(), digest_size=6).hexdigest()


def _place(failure: ListedRequest) -> str | None:
    """The innermost frame in the file that the traceback starts in, which is the spider's."""
    if not (frames := _FRAME.findall(failure.traceback or "")):
        return None
    file, line, function = [frame for frame in frames if frame[0] == frames[0][0]][-1]
    return f"in {function}, {PurePath(file).name}:{line}"
