import pytest

from silkline.options.settings import Settings
from silkline.rules import shares

FOUR = dict.fromkeys("abcd", 100)
BROAD = dict.fromkeys(map(str, range(2000)), 5)


@pytest.mark.parametrize(
    ("baseline", "changes", "failing", "is_healthy"),
    [
        (FOUR, {"a": 0}, "a", False),
        (FOUR, {"a": 1}, "", False),
        (FOUR, {"a": 0, "b": 300}, "a", False),
        (FOUR, {"a": 55}, "a", False),
        (FOUR, {"a": 55}, "", True),
        (FOUR, {"a": 1, "b": 199}, "", True),
        (BROAD, dict.fromkeys(map(str, range(100)), 0), map(str, range(100)), True),
        (BROAD, dict.fromkeys(map(str, range(300)), 0), map(str, range(300)), False),
    ],
)
def test_a_loss_is_weighed_by_its_share(baseline, changes, failing, is_healthy):
    assert (
        not shares.problem(baseline, baseline | changes, set(failing), Settings())
    ) is is_healthy


def test_a_site_that_is_no_longer_a_seed_is_not_missed():
    assert shares.problem(FOUR, {"a": 100}, set(), Settings()) is None


def test_a_sites_part_goes_down_only_when_that_is_accepted():
    now = {"a": 60, "b": 120}
    assert shares.raised(FOUR, now, Settings()) == FOUR | {"b": 120}
    assert shares.raised(FOUR, now, Settings(max_shrink=100)) == now
