"""The headers of a reply."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any


class Headers(Mapping[str, str]):
    """A reply's headers. Case is ignored, and a repeated header reads as its last value."""

    __slots__ = ("_last", "pairs")

    def __init__(self, pairs: Iterable[tuple[str, str]] = ()) -> None:
        self.pairs = [(name.lower(), value) for name, value in pairs]
        self._last = dict(self.pairs)

    def get_all(self, name: str) -> list[str]:
        """Every value of a header, in order."""
        name = name.lower()
        return [value for key, value in self.pairs if key == name] if name in self._last else []

    def has_none_of(self, names: Iterable[str]) -> bool:
        """`names` are in lower case."""
        return self._last.keys().isdisjoint(names)

    def __getitem__(self, name: str) -> str:
        return self._last[name.lower()]

    # `Mapping` would raise and catch a KeyError for each header that is missing, as most are.
    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name.lower() in self._last

    def get(self, name: str, default: Any = None) -> Any:
        return self._last.get(name.lower(), default)

    def __iter__(self) -> Iterator[str]:
        return iter(self._last)

    def __len__(self) -> int:
        return len(self._last)

    def __repr__(self) -> str:
        return f"Headers({self.pairs!r})"


def media_type(headers: Headers) -> str:
    stated: str = headers.get("content-type", "")
    return stated.partition(";")[0].rpartition(",")[2].strip().lower()


def overlaid(headers: Mapping[str, str], others: Mapping[str, str]) -> dict[str, str]:
    """A request's headers, with `others` in place of any that have their names in any case."""
    replaced = set(map(str.lower, others))
    return {k: v for k, v in headers.items() if k.lower() not in replaced} | dict(others)
