"""Each check can fail, and a fault excuses only what it could have caused."""

from collections.abc import Callable

import pytest

from chaos.checks import breaches
from chaos.evidence import Evidence, Exit, HostLog, Served, Upset


@pytest.fixture
def evidence() -> Evidence:
    """A faultless crawl of 40 pages, a second apart."""
    served = [Served(n, "worker", f"/{n}", n, n + 0.1, "page") for n in range(40)]
    items = [(each.url, each.number) for each in served]
    host = HostLog("host", 0.9, 2, [each.url for each in served], served)
    outputs = {"jsonl": items, "csv": list(items)}
    return Evidence("redis", [host], [], [Exit("worker", 0, [0], "")], outputs, {"done": 40})


def failing(evidence: Evidence) -> set[str]:
    return {line.partition(":")[0] for line in breaches(evidence)}


def drop_an_item(evidence: Evidence) -> None:
    for items in evidence.outputs.values():
        del items[7]


def keep_a_cut_body(evidence: Evidence) -> None:
    evidence.hosts[0].served[7].answer = "cut body"


def repeat_an_item(evidence: Evidence) -> None:
    for items in evidence.outputs.values():
        items.append(items[7])


def fetch_again(evidence: Evidence) -> None:
    evidence.hosts[0].served.append(Served(40, "other", "/7", 40, 40.1, "page"))


def run_a_little_fast(evidence: Evidence) -> None:
    evidence.hosts[0].gap = 1.05


def send_in_pairs(evidence: Evidence) -> None:
    for served in evidence.hosts[0].served[::2]:
        served.start, served.end = served.start + 0.8, served.end + 0.8


def retry_at_once(evidence: Evidence) -> None:
    for n in (20, 7):
        reset = Served(100 + n, "worker", f"/{n}", n - 0.02, n - 0.01, "reset")
        evidence.hosts[0].served.insert(n, reset)


def overlap_three(evidence: Evidence) -> None:
    for served in evidence.hosts[0].served[7:10]:
        served.end = 9.1


def ignore_a_pause(evidence: Evidence) -> None:
    evidence.hosts[0].served[7].retry_after = 3


def hang(evidence: Evidence) -> None:
    evidence.exits[0].status = None


@pytest.mark.parametrize(
    ("spoil", "check"),
    [
        (drop_an_item, "lost"),
        (keep_a_cut_body, "lost"),
        (repeat_an_item, "doubled"),
        (fetch_again, "doubled"),
        (run_a_little_fast, "rushed"),
        (send_in_pairs, "rushed"),
        (retry_at_once, "rushed"),
        (overlap_three, "crowded"),
        (ignore_a_pause, "unpaused"),
        (hang, "crashed"),
    ],
)
def test_a_breach_fails_its_check(
    evidence: Evidence, spoil: Callable[[Evidence], None], check: str
) -> None:
    assert failing(evidence) == set()
    spoil(evidence)
    assert failing(evidence) == {check}


@pytest.mark.parametrize("spoil", [fetch_again, ignore_a_pause, repeat_an_item, drop_an_item])
def test_a_rollback_excuses_only_the_requests_of_its_interval(
    evidence: Evidence, spoil: Callable[[Evidence], None]
) -> None:
    spoil(evidence)
    evidence.upsets = [Upset("rollback", "redis", 20, 22)]
    assert failing(evidence)
    evidence.upsets = [Upset("rollback", "redis", 6, 7.5)]
    assert bool(failing(evidence)) == (spoil in (repeat_an_item, drop_an_item))


@pytest.mark.parametrize("spoil", [fetch_again, ignore_a_pause])
def test_a_kill_excuses_only_its_own_worker(
    evidence: Evidence, spoil: Callable[[Evidence], None]
) -> None:
    spoil(evidence)
    evidence.upsets = [Upset("kill", "bystander", 7.2, 7.2)]
    assert failing(evidence)
    evidence.upsets = [Upset("kill", "worker", 7.2, 7.2)]
    assert not failing(evidence)
