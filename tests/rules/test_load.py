import random

from silkline.rules import load
from silkline.rules.load import Allowed, Load, Pace

ALLOWED = Allowed(gap=0.25, slots=8, timeout=30)


def healthy():
    host = Load()
    for _ in range(10):
        host.replied(0, 0.1, Pace(), ALLOWED)
    return host


def test_a_healthy_host_with_a_few_slow_or_broken_pages_loses_nothing():
    host, chance = healthy(), random.Random(1)
    for number in range(5000):
        seconds = 3 if number % 7 < 2 else chance.uniform(0.01, 0.3)
        assert host.replied(number, seconds, Pace(), ALLOWED) is None
        if number % 10 == 0:
            assert host.erred(b"%d" % number, "HTTP 500", Pace(), ALLOWED) is None
            assert host.timed_out(b"t%d" % number, number - 30, Pace(), ALLOWED) is None


def test_slow_replies_in_a_row_mean_one_at_a_time_and_say_how_slow():
    host = healthy()
    *before, last = (host.replied(0, 0.7, Pace(), ALLOWED) for _ in range(load.SLOW_IN_A_ROW))
    assert not any(before)
    assert last[1:] == (1, "replies take 0.7 s, up from 0.10 s")


def test_a_timeout_means_one_at_a_time_and_a_rest():
    assert healthy().timed_out(b"a", 1, Pace(), ALLOWED)[:2] == (5, 1)


def test_only_errors_of_different_pages_make_a_run():
    host = healthy()
    paces = [host.erred(key, "HTTP 500", Pace(), ALLOWED) for key in (b"a", b"a", b"b", b"c")]
    assert paces == [None, None, None, Pace(0.5, 1, "3 pages in a row failed (HTTP 500)")]


def test_good_replies_bring_the_pace_back_in_steps_and_never_above_what_is_allowed():
    host, now, steps = healthy(), Pace(10, 1), []
    while now.gap or now.slots:
        now = host.replied(0, 0.1, now, ALLOWED)
        assert now.gap == 0 or now.gap > ALLOWED.gap
        steps.append(now.slots)
    assert steps[-4:] == [1, 2, 4, 0]


def test_a_host_near_its_timeout_stays_at_one_request():
    assert Load().replied(0, 20, Pace(0, 1), ALLOWED) is None


def test_pages_that_are_slow_even_alone_become_the_usual():
    host, now, slowed = healthy(), Pace(), 0
    for _ in range(200):
        now = host.replied(0, 2, now, ALLOWED) or now
        slowed += now.slots == 1
    assert (slowed > 3, now) == (True, Pace())


def test_a_refusal_doubles_the_gap():
    assert load.refused("429", Pace(), ALLOWED) == Pace(0.5, 0, "it answered 429")
