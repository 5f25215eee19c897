import pytest

from silkline.options.settings import Settings
from silkline.rules.job import Tries
from silkline.rules.origins import Condition
from silkline.rules.retry import MAX_SPARED, Attempt, Trouble, trouble_of

WELL = Condition(answered=True)
UNTRIED = Tries()


def rule(trouble, tries=UNTRIED, condition=WELL, told=None):
    return Attempt(b"key", tries, 3, condition, Settings(), 0, 0).rule(trouble, told)


def test_a_status_says_whose_trouble_it_is():
    expected = [Trouble.PAGE, Trouble.UNCLEAR, Trouble.TOO_MANY, Trouble.UNAVAILABLE]
    assert [trouble_of(status) for status in (500, 502, 429, 503)] == expected


@pytest.mark.parametrize("trouble", [Trouble.PAGE, Trouble.UNCLEAR])
def test_a_failing_page_backs_off_until_its_retries_are_used(trouble):
    tries, waits = UNTRIED, []
    for _ in range(4):
        ruling = rule(trouble, tries)
        tries = ruling.tries
        waits.append(ruling.wait)
    assert (waits, tries.sent) == ([1, 2, 4, None], 4)


def test_no_connection_has_the_origin_checked_and_costs_no_attempt_for_a_while():
    ruling = rule(Trouble.UNREACHABLE)
    assert (ruling.wait, ruling.tries.used, ruling.change.open_for) == (0, 0, 0)
    assert rule(Trouble.UNREACHABLE, Tries(spared=MAX_SPARED)).tries.used == 1


def test_an_attempt_is_given_back_if_the_host_then_proved_to_be_down():
    tries = rule(Trouble.UNCLEAR).tries
    assert rule(Trouble.PAGE, tries).tries.used == 2
    assert rule(Trouble.PAGE, tries, Condition(outages=1)).tries.used == 1


@pytest.mark.parametrize("trouble", [Trouble.TOO_MANY, Trouble.UNAVAILABLE])
def test_waiting_as_told_pauses_the_host_and_costs_no_attempt_within_a_total(trouble):
    ruling = rule(trouble, told=3)
    assert (ruling.change.pause, ruling.tries.used) == (3, 0)
    assert ruling.wait > 3
    assert rule(trouble, Tries(waited=3599), told=3).wait is None


def test_a_lone_503_uses_its_own_attempts_and_does_not_pause_the_host():
    ruling = rule(Trouble.UNAVAILABLE, rule(Trouble.UNAVAILABLE, told=3).tries, told=3)
    assert (ruling.change, ruling.tries.used, ruling.wait) == (None, 2, 3)


def test_refusals_of_several_pages_are_the_hosts_fault():
    ruling = rule(Trouble.UNAVAILABLE, condition=Condition(refusals=1, refused=b"another"))
    assert (ruling.tries.used, ruling.change.pause) == (0, 2)
