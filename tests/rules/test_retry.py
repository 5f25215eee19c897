import pytest

from silkline.options.settings import Settings
from silkline.rules.job import RetryHistory
from silkline.rules.origins import Condition
from silkline.rules.retry import MAX_SPARED, RetryRule, Trouble, trouble_of

WELL = Condition(answered=True)
UNTRIED = RetryHistory()


def rule(trouble, history=UNTRIED, condition=WELL, retry_after=None):
    return RetryRule(b"key", history, 3, condition, Settings(), 0, 0).decide(trouble, retry_after)


def test_a_status_says_whose_trouble_it_is():
    expected = [Trouble.PAGE, Trouble.UNCLEAR, Trouble.TOO_MANY, Trouble.UNAVAILABLE]
    assert [trouble_of(status) for status in (500, 502, 429, 503)] == expected


@pytest.mark.parametrize("trouble", [Trouble.PAGE, Trouble.UNCLEAR])
def test_a_failing_page_backs_off_until_its_retries_are_used(trouble):
    history, waits = UNTRIED, []
    for _ in range(4):
        decision = rule(trouble, history)
        history = decision.history
        waits.append(decision.wait)
    assert (waits, history.sent) == ([1, 2, 4, None], 4)


def test_no_connection_has_the_origin_checked_and_costs_no_attempt_for_a_while():
    decision = rule(Trouble.UNREACHABLE)
    assert (decision.wait, decision.history.used, decision.change.open_for) == (0, 0, 0)
    assert rule(Trouble.UNREACHABLE, RetryHistory(spared=MAX_SPARED)).history.used == 1


def test_an_attempt_is_given_back_if_the_host_then_proved_to_be_down():
    history = rule(Trouble.UNCLEAR).history
    assert rule(Trouble.PAGE, history).history.used == 2
    assert rule(Trouble.PAGE, history, Condition(outages=1)).history.used == 1


@pytest.mark.parametrize("trouble", [Trouble.TOO_MANY, Trouble.UNAVAILABLE])
def test_waiting_as_told_pauses_the_host_and_costs_no_attempt_within_a_total(trouble):
    decision = rule(trouble, retry_after=3)
    assert (decision.change.pause, decision.history.used) == (3, 0)
    assert decision.wait > 3
    assert rule(trouble, RetryHistory(waited=3599), retry_after=3).wait is None


def test_a_lone_503_uses_its_own_attempts_and_does_not_pause_the_host():
    decision = rule(
        Trouble.UNAVAILABLE, rule(Trouble.UNAVAILABLE, retry_after=3).history, retry_after=3
    )
    assert (decision.change, decision.history.used, decision.wait) == (None, 2, 3)


def test_refusals_of_several_pages_are_the_hosts_fault():
    decision = rule(Trouble.UNAVAILABLE, condition=Condition(refusals=1, last_refused=b"another"))
    assert (decision.history.used, decision.change.pause) == (0, 2)
