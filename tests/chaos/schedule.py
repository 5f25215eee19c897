"""Which faults happen, to whom and when. The seed fixes this, but not how processes interleave."""

import random
from dataclasses import dataclass

from silkline.store.protocol import SILENCE

# The least and the most that each kind lasts, in seconds. For 429 and 503 it is the Retry-After,
# and for a rollback how far Redis goes back.
KINDS = {
    "kill": (0.0, 0.0),
    "kill remote": (0.0, 0.0),
    "terminate": (0.0, 0.0),
    "short freeze": (0.2, 3.0),
    "long freeze": (SILENCE + 1.5, SILENCE + 2.5),
    "redis restart": (0.0, 2.5),
    "rollback": (0.3, 3.0),
    "host down": (0.5, 3.0),
    "wall": (2.0, 5.0),
    "reset": (0.0, 0.0),
    "cut body": (0.0, 0.0),
    "500": (0.0, 0.0),
    "429": (2.0, 3.0),
    "503": (2.0, 3.0),
}
_OF_REDIS = ("redis restart", "rollback")
# How long a replica is cut off before its primary is killed, or frozen, or a slot is half moved.
OF_PRIMARIES = {"failover": (1.0, 5.0), "frozen replica": (1.0, 4.0), "move": (0.2, 1.5)}
_LASTS = KINDS | OF_PRIMARIES
_WITH_REPLICAS = ["kill", "kill remote", "terminate", "short freeze", "429", "reset", "failover"]
REPLICATED = {
    "sentinel": [*_WITH_REPLICAS, "frozen replica"],
    "cluster": [*_WITH_REPLICAS, "frozen replica", "move", "move"],
}


@dataclass(frozen=True)
class Fault:
    kind: str
    after: float  # seconds since the fault before it
    lasts: float
    target: int  # taken modulo the number of workers or hosts that it could strike


def schedule(seed: int, count: int, store: str, mean_gap: float) -> list[Fault]:
    """Kinds are dealt from a shuffled deck, so that even a short run has each of them."""
    chance = random.Random(f"{seed} {store}")
    kinds = [kind for kind in KINDS if store == "redis" or kind not in _OF_REDIS]
    kinds = REPLICATED.get(store, kinds)
    deck: list[str] = []
    faults = []
    for _ in range(count):
        deck = deck or chance.sample(kinds, len(kinds))
        kind = deck.pop()
        after = min(chance.expovariate(1 / mean_gap), 3 * mean_gap)
        faults.append(Fault(kind, after, chance.uniform(*_LASTS[kind]), chance.randrange(60)))
    return faults
