"""One fault of each kind, on each store. `make chaos` is the long form."""

from pathlib import Path

import pytest

from chaos.checks import breaches
from chaos.runs import GROUPS, run_together
from chaos.schedule import KINDS, REPLICATED

# Its long freezes and remote kills come early, so the other faults fall within their silence.
SEED = 284


@pytest.mark.timeout(300)
@pytest.mark.parametrize("stores", GROUPS, ids="+".join)
def test_nothing_is_lost_doubled_or_rushed_whatever_fails(tmp_path: Path, stores) -> None:
    count = len(REPLICATED.get(stores[0], KINDS))
    for evidence in run_together(stores, SEED, count, 0.6, tmp_path):
        assert not breaches(evidence), evidence.store
