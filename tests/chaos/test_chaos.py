"""One fault of each kind, on each store. `make chaos` is the long form."""

from pathlib import Path

from chaos.checks import breaches
from chaos.fleet import STORES, run_together
from chaos.schedule import KINDS

# Its long freezes and remote kills come early, so the other faults fall within their silence.
SEED = 284


def test_nothing_is_lost_doubled_or_rushed_whatever_fails(tmp_path: Path) -> None:
    for evidence in run_together(STORES, SEED, len(KINDS), 0.6, tmp_path):
        assert not breaches(evidence), evidence.store
