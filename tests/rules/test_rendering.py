import pytest

from silkline import Click, Fill, Press, Request, Scroll, UsageError, Wait
from silkline.rules import lessons, page_calls
from silkline.rules.headers import Headers
from silkline.rules.looks import Look
from silkline.rules.page_calls import Kind, PageCall, Setback
from silkline.rules.spoiling import Spoiling

PAGE = "https://www.shop.test/item/7"
FULL, THIN, BLANK = Look(), Look(prose=20), Look(prose=0, is_bare=True)
LOADING, COMPLAINT = Look(says_loading=True), Look(prose=20, complains=True)
POOR = [LOADING, THIN, COMPLAINT, BLANK]
OWN, OTHER = "https://api.shop.test", "https://elsewhere.test"


def call(url, status, kind=Kind.DATA, **fields):
    """With no status, it was refused."""
    setback = Setback("", None if status == 500 else 0) if not status or status >= 400 else None
    return PageCall(url, kind, status=status, setback=setback, **fields)


@pytest.mark.parametrize(
    ("calls", "spoilt"),
    [
        ([call(f"{OWN}/a", 500)], [FULL, *POOR]),
        ([call(f"{OWN}/a", 500), call(f"{OWN}/a", 200)], []),
        ([call(f"{OWN}/a", 500, is_a_repeat=True)], []),
        ([call(f"{OWN}/a", 500, Kind.MEDIA)], []),
        ([call(f"{OWN}/track", 500, method="POST")], [COMPLAINT, BLANK]),
        ([call(f"{OWN}/a", 500, method="POST"), call(f"{OWN}/b", 200)], POOR),
        ([call(f"{OWN}/graphql", 500, method="POST"), call(f"{OWN}/b", 200)], [FULL, *POOR]),
        ([call(f"{OWN}/a", None)], POOR),
        ([call(f"{OTHER}/a", 500)], POOR),
        ([call("https://www.shop.test/a.js", 404, Kind.SCRIPT)], POOR),
        ([call(f"{OWN}/a.js", 500, Kind.SCRIPT)], [COMPLAINT, BLANK]),
        ([call(f"{OWN}/me", 401), call(f"{OWN}/a", 200)], [BLANK]),
        ([call(f"{OWN}/7", 404), call(f"{OWN}/menu", 200)], POOR),
        ([call(f"{OWN}/liked/7", 404), call(f"{OWN}/item?id=7", 200)], [BLANK]),
    ],
)
def test_a_failed_call_spoils_its_page_by_whose_it_is_and_how_the_page_looks(calls, spoilt):
    looks = FULL, LOADING, THIN, COMPLAINT, BLANK
    assert [look for look in looks if Spoiling(PAGE, calls).spoiler(look)] == spoilt


def test_an_app_that_got_no_data_at_all_is_spoilt_or_noted_however_full_it_looks():
    refused, denied = call(f"{OWN}/a", None), call(f"{OWN}/a", 403)
    assert Spoiling(PAGE, [refused]).spoiler(FULL, was_a_shell=True) is refused
    assert Spoiling(PAGE, [denied]).losses == [denied]
    assert Spoiling(PAGE, [denied]).spoiler(Look(has_empty_list=True)) is denied
    assert Spoiling(PAGE, [denied, call(f"{OWN}/b", 200)]).losses == []


@pytest.mark.parametrize(
    ("path", "is_cut_short"),
    [("/socket.io/?a", True), ("/chat/poll", True), ("/apollo/polls?stream=/poll", False)],
)
def test_only_a_long_poll_is_not_waited_for(path, is_cut_short):
    assert (page_calls.patience(call(OWN + path, 200), 0) < 60) is is_cut_short


@pytest.mark.parametrize(
    ("headers", "is_reused"),
    [
        ({}, True),
        ({"Cache-Control": "public, max-age=0", "ETag": "a"}, True),
        ({"Cache-Control": "max-age=0"}, False),
        ({"Cache-Control": "private", "ETag": "a"}, False),
        ({"Vary": "Cookie"}, False),
    ],
)
def test_a_script_is_reused_unless_it_is_made_for_each_page_or_user(headers, is_reused):
    assert page_calls.is_reusable(200, Headers(headers.items())) is is_reused


def test_pages_that_gain_nothing_are_left_alone_but_for_spot_checks():
    learnt, rendered = lessons.Lessons(), []
    for number in range(250):
        if learnt.is_worth_it("site", b"static"):
            rendered.append(number)
            learnt.learn("site", b"static", has_gained=number == 200)
    assert rendered == [0, 1, 2, 100, *range(200, 250)]
    for _ in range(9):
        learnt.learn("site", b"other scripts", has_gained=False)
    assert not learnt.is_worth_it("site", b"other scripts")
    assert learnt.is_worth_it("another site", b"other scripts")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Request("/", render="always"), "expected True, False or a list of steps"),
        (lambda: Request("/", render=[".price"]), "expected True, False or a list of steps"),
        (lambda: Wait(-1), "Wait's until is a selector, or from 0"),
        (lambda: Wait("p", "gone"), "Wait's state is present"),
        (lambda: Click(""), "Click's selector is some text"),
        (lambda: Scroll(0), "Scroll's repeat is from 1"),
        (lambda: Fill("input", 5), "Fill's text is text"),
        (lambda: Press("input", "F13"), "Press's key is one of Enter"),
    ],
)
def test_a_wrong_step_is_refused_where_it_is_written(make, message):
    with pytest.raises(UsageError, match=message):
        make()


def test_what_is_filled_in_is_never_shown():
    assert "hunter2" not in repr([Fill("#password", "hunter2")])
