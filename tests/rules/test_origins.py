import pytest

from silkline.options.settings import Settings
from silkline.rules import origins, robots
from silkline.rules.origins import Condition

SETTINGS = Settings()
WELL = Condition(answered=True)


def probe(condition, kind="connect", retry_after=None, now=0):
    return origins.probe_failed(condition, kind, "why", retry_after, SETTINGS, now, 0)


def test_a_good_reply_is_news_only_after_trouble():
    assert origins.answered(WELL) is None
    change = origins.answered(Condition(refusals=2, errors=1))
    assert (change.good, change.condition.refusals, change.condition.errors) == (True, 0, 0)


@pytest.mark.parametrize(("retry_after", "pause"), [(7, 7), (None, 1), (0, 1), (1e6, 1)])
def test_a_refusal_pauses_the_host(retry_after, pause):
    change = origins.refused(WELL, b"a", retry_after, SETTINGS, 0, 0)
    assert change.pause == pause


def test_a_host_that_refuses_several_pages_past_the_patience_is_given_up():
    first = origins.refused(WELL, b"a", None, SETTINGS, 0, 0).condition
    assert not origins.refused(first, b"a", None, SETTINGS, 121, 0).condition.given_up
    assert not origins.refused(first, b"b", 60, SETTINGS, 121, 0).condition.given_up
    assert origins.refused(first, b"b", None, SETTINGS, 121, 0).condition.given_up[0] == "host_down"


def test_the_second_error_in_a_row_makes_a_check_due():
    first = origins.erred(WELL)
    assert (first.open_for, origins.erred(first.condition).open_for) == (None, 0)


def test_a_passed_check_opens_the_origin_for_a_day_and_ends_its_trouble():
    change = origins.passed(origins.give_up(WELL, "dns", "why").condition, 5, 2, SETTINGS)
    assert (change.open_for, change.hold) == (robots.REFRESH, 2)
    assert change.condition == Condition(robots_read_at=5, crawl_delay=2, answered=True)


def test_an_endless_crawl_delay_is_given_up():
    assert origins.passed(WELL, 5, 1e6, SETTINGS).condition.given_up[0] == "robots"


@pytest.mark.parametrize(("kind", "tries"), [("tls", 1), ("dns", 3), ("timeout", 4)])
def test_an_origin_that_never_answered_fails_soon_with_its_cause(kind, tries):
    condition = Condition()
    for _ in range(tries):
        assert not condition.given_up
        condition = probe(condition, kind).condition
    assert condition.given_up == (kind, "why")


def test_an_origin_that_went_down_is_probed_for_exactly_the_patience():
    change, now = probe(WELL), 0
    while not change.condition.given_up:
        assert change.hold > 0
        now += change.hold
        change = probe(change.condition, now=now)
    assert (now, change.condition.given_up[0], change.condition.outages) == (120, "host_down", 1)


def test_a_check_obeys_retry_after_within_the_longest_wait():
    assert probe(Condition(), "http", retry_after=200).pause == 200
    assert probe(Condition(), "http", retry_after=4000).condition.given_up[0] == "host_down"


def test_a_failed_check_starts_the_redirects_of_robots_txt_over():
    moved = origins.redirected(WELL, "https://b.test/robots.txt").condition
    after = probe(moved).condition
    assert (moved.robots_hops, after.robots_hops, after.robots_url) == (1, 0, None)
