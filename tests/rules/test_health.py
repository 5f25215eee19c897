import pytest

from silkline.options.settings import Settings
from silkline.report import Totals
from silkline.rules import health


def problems(counters=None, baseline=0, whole=True, items=50, failed=0, **settings):
    totals = Totals(done=100 - failed, failed=failed, items=items)
    return health.problems(totals, counters or {}, baseline, Settings(**settings), whole)


@pytest.mark.parametrize(
    ("run", "words", "accepted_by"),
    [
        ({"items": 0}, "no items", {"min_items": 0}),
        ({"counters": {health.ERRBACK_ITEMS: 50}}, "no items", {"items": 51}),
        ({"baseline": 101}, "down from 101", {"baseline": 100}),
        ({"baseline": 999}, "--max-shrink 100", {"max_shrink": 100}),
        ({"failed": 6}, "6 of 100", {"failed": 5}),
        ({"failed": 6}, "--max-failed", {"counters": {health.BROKEN_LINKS: 1}}),
        ({"counters": {health.CALLBACK_ERRORS: 1}}, "raised", {"max_callback_errors": 1}),
        ({"fail_if": "n > 2", "counters": {"n": 3}}, "n is 3", {"counters": {"n": 2}}),
        ({"fail_if": "n > 2%", "counters": {"n": 3}}, "n is 3", {"fail_if": "n > 3%"}),
        ({"fail_if": "items < 51"}, "items is 50", {"items": 51}),
    ],
)
def test_each_rule_names_its_problem_and_has_a_limit(run, words, accepted_by):
    (problem,) = problems(**run)
    assert words in problem
    assert problems(**run | accepted_by) == []


def test_an_unfinished_run_is_blamed_only_for_what_it_has_done():
    assert problems(whole=False, items=0, baseline=9, fail_if="items < 5") == []
    assert len(problems(whole=False, failed=50, fail_if="failed > 1")) == 2


def test_only_health_settings_are_kept_as_rules():
    assert health.rules_of(Settings(min_items=3, delay=1)) == {"min_items": 3}
