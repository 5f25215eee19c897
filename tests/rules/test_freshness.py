"""When a copy may be used, and when its page is due."""

from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from silkline.options import values
from silkline.rules import copies, freshness, listings, redirects
from silkline.rules.copies import Copy
from silkline.rules.headers import Headers

DAY = 86400
NOON = datetime(2030, 6, 10, 12, tzinfo=UTC).timestamp()
MODIFIED = "Mon, 10 Jun 2030 11:59:59 GMT"


def copy(*headers, at=NOON, **fields):
    return replace(Copy(200, list(headers), 5000, b"body", {}, "last", at, at), **fields)


def nights_asked(changes_on=(), luck=0.0, lastmod=""):
    asked, kept = [], copy(at=0, lastmod=lastmod)
    for night in range(1, 41):
        if freshness.is_due(kept, lastmod, 7 * DAY, night * DAY, luck):
            digest = str([day for day in changes_on if day <= night] or "body").encode()
            new = copy(at=night * DAY, digest=digest, lastmod=lastmod)
            asked, kept = [*asked, night], freshness.with_history(new, kept)
    return asked


def test_a_steady_page_is_asked_for_less_and_less_but_within_its_max_age():
    assert nights_asked() == [1, 2, 3, 5, 8, 12, 18, 25, 32, 39]
    assert nights_asked(luck=1.0)[-4:] == [18, 24, 30, 36]


def test_a_change_brings_a_page_back_to_every_night():
    assert nights_asked(changes_on=[20])[6:12] == [18, 25, 26, 27, 28, 30]


def test_an_unchanged_lastmod_vouches_from_the_first_night():
    assert nights_asked(lastmod="1960-01-01") == [7, 14, 21, 28, 35]


@pytest.mark.parametrize(
    ("was", "now", "days_later", "is_due"),
    [
        ("2030-06-01", "2030-06-02", 1, True),  # older than the copy, and yet news
        ("2030-06-01", "", 1, True),
        ("", "2030-06-01", 1, True),
        ("2030-06-10T11:00:00Z", "2030-06-10T11:00:00Z", 2, False),
        ("2030-06-10T11:00:00-02:00", "2030-06-10T11:00:00-02:00", 0.1, True),
        ("2030-06-10", "2030-06-10", 0.1, False),
        ("2030-06-10", "2030-06-10", 2, True),  # it may have changed again that afternoon
        ("2030-06-08", "2030-06-08", 2, False),
        ("2030-06-01", "2030-06-01", -1, True),  # the clock has gone back
    ],
)
def test_what_a_lastmod_makes_due(was, now, days_later, is_due):
    assert freshness.is_due(copy(lastmod=was), now, 7 * DAY, NOON + days_later * DAY, 0) is is_due


def test_a_lastmod_that_missed_a_change_vouches_no_more_until_it_moves():
    def next_copy(old, size, lastmod="2030-06-01"):
        return freshness.with_history(copy(size=size, digest=b"new", lastmod=lastmod), old)

    old = copy(lastmod="2030-06-01")
    assert not next_copy(old, 5020).doubts_lastmod
    doubted = next_copy(next_copy(old, 9000), 9000)
    assert freshness.is_due(doubted, "2030-06-01", 7 * DAY, NOON + DAY, 0)
    assert not next_copy(doubted, 100, "2030-06-02").doubts_lastmod


@pytest.mark.parametrize(
    ("headers", "conditions"),
    [
        ({"etag": 'W/"a"'}, {"If-None-Match": 'W/"a"'}),
        ({"etag": '"a-gzip"'}, {"If-None-Match": '"a-gzip", "a"'}),
        ({"etag": '"a\rX-Evil: 1"', "last-modified": "soon"}, {}),
        ({"last-modified": MODIFIED}, {"If-Modified-Since": MODIFIED}),
        ({"last-modified": MODIFIED, "date": MODIFIED}, {}),
        (
            {"last-modified": MODIFIED, "date": "Mon, 10 Jun 2030 12:00:00 GMT"},
            {"If-Modified-Since": MODIFIED},
        ),
    ],
)
def test_the_conditions_of_a_copy(headers, conditions):
    assert copies.conditions(copy(*headers.items()), {}) == conditions


@pytest.mark.parametrize(
    ("vary", "header", "uses"),
    [
        ("accept-encoding", "Referer", (True, True, True)),
        ("accept-encoding", "Cookie", (True, True, True)),
        ("accept-encoding", "Authorization", (False, True, False)),
        ("Cookie", "Cookie", (False, False, True)),
        ("Origin,  Accept-Language", "Accept-Language", (False, False, False)),
    ],
)
def test_what_a_copy_is_good_for_when_a_header_differs(vary, header, uses):
    kept = copy(("vary", vary), ("etag", "1"), asked_with=copies.digests({header: "old"}))
    for asking in copies.digests({header: "new"}), {}:
        found = copies.may_answer(kept, asking, {}), bool(copies.conditions(kept, asking))
        assert (*found, copies.may_stand_in(kept, asking, "run", {})) == uses


@pytest.mark.parametrize(
    ("healthy", "unhealthy", "stands_in"),
    [(2, 7, True), (3, 0, False), (0, 9, True), (0, 10, False)],
)
def test_a_copy_stands_in_for_three_healthy_runs_or_ten_in_all(healthy, unhealthy, stands_in):
    verdicts = {str(run): run < healthy for run in range(healthy + unhealthy)}
    kept = copy(missed_in=[*verdicts, "this"])
    assert copies.may_stand_in(kept, {}, "this", verdicts) is stands_in


def test_a_copy_from_an_unhealthy_run_is_not_used_unasked():
    assert [copies.may_answer(copy(), {}, {"last": each}) for each in (True, False)] == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("status", "target", "is_one"),
    [
        (302, "http://a.test/login?next=/p", True),
        (303, "http://a.test/users/sign_in", True),
        (307, "https://sso.a.test/", True),
        (302, "http://a.test/Error.aspx?path=/p", True),
        (301, "http://a.test/login", False),
        (302, "http://a.test/error/404", False),
        (302, "http://a.test/authors/catalogin", False),
        (302, "http://a.test/shelf?from=login", False),
    ],
)
def test_which_redirects_meet_an_obstacle(status, target, is_one):
    assert redirects.meets_an_obstacle("http://a.test/p", status, target) is is_one
    assert not redirects.meets_an_obstacle(target, status, target + "/")


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("/", "/?page=2"),
        ("/s?c=1", "/s?offset=20&c=1"),
        ("/b/", "/b/page/2/"),
        ("/", "/page-2.html"),
    ],
)
def test_the_pages_of_a_listing(first, later):
    assert listings.listing_of(first) == listings.listing_of(later) != listings.listing_of("/s?c=2")
    assert (listings.is_a_later_page(first), listings.is_a_later_page(later)) == (False, True)


def test_a_304_updates_all_but_what_describes_the_body():
    kept = copy(("content-type", "text/html"), ("x-robots-tag", "all"), ("link", "a"))
    answer = Headers([("Content-Type", "text/plain"), ("X-Robots-Tag", "noindex")])
    expected = {"content-type": "text/html", "x-robots-tag": "noindex", "link": "a"}
    assert copies.updated(kept, answer) == expected


def test_no_cookie_is_kept_with_a_copy():
    assert copies.lasting(Headers([("Set-Cookie", "a=b"), ("ETag", "1")])) == [("etag", "1")]


@pytest.mark.parametrize(
    ("given", "seconds"),
    [("7d", 7 * DAY), ("1.5 h", 5400), ("90", 90), (90.0, 90), (timedelta(weeks=1), 7 * DAY)],
)
def test_a_duration_is_read(given, seconds):
    assert values.span(given) == seconds
