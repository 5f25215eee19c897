"""The headers of a reply."""

from collections.abc import Iterable, Iterator, Mapping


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

    def __getitem__(self, name: str) -> str:
        return self._last[name.lower()]

    def __iter__(self) -> Iterator[str]:
        return iter(self._last)

    def __len__(self) -> int:
        return len(self._last)

    def __repr__(self) -> str:
        return f"Headers({self.pairs!r})"


def media_type(headers: Headers) -> str:
    return headers.get("content-type", "").partition(";")[0].rpartition(",")[2].strip().lower()
