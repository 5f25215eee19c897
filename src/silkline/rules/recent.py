"""Memory that a site cannot make grow: tables that forget, by the weight of what they hold."""

from collections import OrderedDict
from collections.abc import Callable
from functools import cache, wraps
from typing import Generic, TypeVar, cast

K = TypeVar("K")
V = TypeVar("V")
F = TypeVar("F", bound=Callable[..., object])
_ENTRY = 200  # bytes, besides its text


class Recent(Generic[K, V]):
    """Forgets what was used longest ago, once the weights come to more than `most`."""

    def __init__(self, most: int) -> None:
        self.weight = 0
        self._most = most
        self._kept: OrderedDict[K, tuple[V, int]] = OrderedDict()

    def get(self, key: K) -> V | None:
        if (found := self._kept.get(key)) is None:
            return None
        self._kept.move_to_end(key)
        return found[0]

    def put(self, key: K, value: V, weight: int = 1) -> None:
        """The newest is kept, whatever it weighs."""
        if replaced := self._kept.pop(key, None):
            self.weight -= replaced[1]
        self._kept[key] = value, weight
        self.weight += weight
        while self.weight > self._most and len(self._kept) > 1:
            _, (_, freed) = self._kept.popitem(last=False)
            self.weight -= freed


class ByName(Recent[str, V]):
    """Makes a value of about `size` bytes for each name that it is asked for."""

    def __init__(self, make: Callable[[], V], size: int, most_bytes: int) -> None:
        super().__init__(most_bytes)
        self._make = make
        self._size = size

    def __getitem__(self, name: str) -> V:
        if (value := self.get(name)) is None:
            self.put(name, value := self._make(), self._size + len(name))
        return value


def cached(most_bytes: int) -> Callable[[F], F]:
    """As quick on a hit as `functools.cache`, for a function of strings that a site chooses."""

    def decorate(function: F) -> F:
        held = 0

        @cache
        @wraps(function)
        def remembering(*texts: str | None) -> object:
            nonlocal held
            size = _ENTRY + sum(map(len, filter(None, texts)))
            if (held := held + size) > most_bytes:
                remembering.cache_clear()
                held = size
            return function(*texts)

        return cast(F, remembering)

    return decorate
