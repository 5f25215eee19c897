"""Which shards a run has, and which of them has a host. Both are part of the format."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from hashlib import blake2b

from msgspec import Struct

from silkline.rules import scope
from silkline.rules.recent import cached
from silkline.store.redis.cluster import Slots

MOST_SHARDS = 256  # a parcel names its shard in one byte
# Enough that a Cluster can grow threefold during a run. More would make each call carry less.
SHARDS_A_PRIMARY = 3


class Layout(Struct):
    """What the first shard says of its run, for the others to follow."""

    run: str = ""
    began: float = 0.0  # later for each run
    number: int = 0
    by_depth: bool = False
    by_domain: bool = False
    is_fresh: bool = False
    cleared: bool = False
    finished: bool = False
    requests: int = 0  # that all shards had queued when it finished
    count: int = 1
    tags: list[str] = []  # of each shard after the first, in this run or an earlier one

    def of_host(self, host: str) -> int:
        return _shard_finder(self.count)(host)

    def of_origin(self, origin: str) -> int:
        return self.of_host(scope.pace_name(f"{origin}/", self.by_domain))

    def of_key(self, key: bytes) -> int:
        return _jump(key, self.count)


def usual_count(slots: Slots | None) -> int:
    return min(MOST_SHARDS, SHARDS_A_PRIMARY * len(slots.primaries)) if slots else 1


def tags_for(count: int, name: str, known: list[str], slots: Slots | None) -> list[str]:
    """The `known` ones, and then others, each on the primary that has the fewest so far."""
    tags = list(known)
    for index in range(len(known) + 1, count):
        if slots:
            load = Counter(map(slots.primary_of, [name, *tags]))
            least = min(slots.primaries, key=load.__getitem__)
            tags.append(next(slots.names_on(least, f"{name}/{index}.")))
        else:
            tags.append(f"{name}/{index}")
    return tags


@cache
def _shard_finder(count: int) -> Callable[[str], int]:
    """A host is with its `www.` twin, as they so often redirect to each other.

    The first shard gets half as many as each other one, since it has the items and the run too.
    """

    @cached(4 << 20)
    def of_host(host: str) -> int:
        return (_jump(host.removeprefix("www.").encode(errors="replace"), 2 * count - 1) + 1) // 2

    return of_host


def _jump(key: bytes, count: int) -> int:
    """Lamping and Veach's jump hash: with more shards, a key stays or goes to a new one."""
    state, index, following = int.from_bytes(blake2b(key, digest_size=8).digest()), 0, 0
    while following < count:
        index, state = following, (state * 2862933555777941757 + 1) % 2**64
        following = ((index + 1) << 31) // ((state >> 33) + 1)
    return index
