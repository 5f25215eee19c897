import pytest

from silkline.rules import pace

MINUTE = "Thu, 01 Jan 1970 00:01:00 GMT"


def test_backoff_doubles_up_to_a_limit_and_jitter_only_adds():
    assert [pace.backoff(step, 1, 0) for step in (0, 1, 2, 9999)] == [1, 2, 4, pace.MAX_BACKOFF]
    assert pace.backoff(2, 1, 1) == 5
    assert pace.backoff(3, 100, 0) == 100


@pytest.mark.parametrize(
    ("value", "date", "seconds"),
    [
        (" 3 ", None, 3),
        ("1.5", None, 1.5),
        (MINUTE, None, 50),
        (MINUTE, "Thu, 01 Jan 1970 00:00:55 GMT", 5),
        (MINUTE, "Thu, 01 Jan 1970 00:02:00 GMT", 0),
        ("Thu Jan  1 00:01:00 1970", "nonsense", 50),
        *[(wrong, None, None) for wrong in (None, "", "-1", "inf", "soon", "²")],
    ],
)
def test_retry_after_is_seconds_or_a_date_by_the_servers_clock(value, date, seconds):
    assert (
        pace.retry_after(
            {k: v for k, v in {"retry-after": value, "date": date}.items() if v}, now=10
        )
        == seconds
    )


@pytest.mark.parametrize("usual", [0, 0.25, 30])
def test_the_pace_drops_within_a_limit_and_recovers_gradually(usual):
    gap = 0
    for _ in range(20):
        gap = pace.slower(gap, usual)
    assert gap == max(10, 2 * usual)
    for _ in range(500):
        before, gap = gap, pace.faster(gap, usual)
        assert gap == 0 or before / 2 <= gap < before
    assert gap == 0


def test_a_gap_of_a_second_is_gone_after_about_twenty_seconds_of_good_replies():
    gap, waited = 1, 0
    while gap and waited < 60:
        waited, gap = waited + gap, pace.faster(gap, 0)
    assert 10 < waited < 30
