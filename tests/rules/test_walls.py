import pytest

from silkline.options.settings import Settings
from silkline.rules import answers, origins, walls
from silkline.rules.answers import Answer
from silkline.rules.headers import Headers
from silkline.rules.origins import Condition
from silkline.rules.walls import GoodPage, State, Wall, Watch

URL = "https://a.test/shop/1"
FORBIDDEN = Answer("HTTP 403")


def answer(status=200, body="", url=URL, **headers):
    pairs = Headers((name.replace("_", "-"), value) for name, value in headers.items())
    found = answers.answer_of(url, status, pairs, body.encode(), obeys_noindex=True)
    return found and answers.digested(found, body.encode())


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Ray 8f3a2b at 10:01 AM Mon", "Ray cafebabe at 11:59 PM Tue", True),
        ("Log in to see /shop/kettles", "Log in to see /help/returns", True),
        (
            "<input value=aaa>Log in<script>a</script>",
            "<input value=b>Log in<script>b</script>",
            True,
        ),
        ("Token kXqWzPmn", "Token rTyUvBnm", True),
        ("请登录后访问本网站的所有页面1", "请登录后访问本网站的所有页面2", True),
        ("请登录后访问本网站的所有页面", "这是一篇关于茶壶的长篇文章啊", False),
        ("A copper kettle", "A steel kettle", False),
        ("<p>1</p>", "<p>1</p>" * 200, False),
    ],
)
def test_pages_are_the_same_apart_from_ids_paths_and_times(one, other, same):
    assert answer(body=one).is_same(answer(body=other)) is same


def test_redirects_are_the_same_by_their_path():
    assert answer(302, location="/login?next=1") == answer(303, location="/login?next=2")
    assert answer(302, location="/login") != answer(302, location="/signup")


@pytest.mark.parametrize(
    "reply",
    [
        {"status": 301, "location": URL + "/"},
        {"status": 301, "location": "https://www.a.test/shop/1"},
        {"status": 429},
        {"status": 204},
        {"content_type": "image/png"},
    ],
    ids=str,
)
def test_some_replies_say_nothing_of_a_wall(reply):
    assert answer(**reply) is None


@pytest.mark.parametrize(
    "reply",
    [
        {"status": 403, "cf_mitigated": "challenge"},
        {"status": 202, "x_amzn_waf_action": "challenge"},
        {"status": 405, "x_amzn_waf_action": "captcha"},
        {"status": 429, "x_vercel_mitigated": "challenge"},
        {"status": 403, "x_dd_b": "1"},
    ],
    ids=str,
)
def test_a_challenge_is_known_by_its_headers(reply):
    assert answer(**reply).kind == answers.CHALLENGE


def test_only_different_urls_in_a_row_are_suspicious():
    watch, verdicts = Watch(), []
    for url, status in zip("aabcdef", (403, 403, 403, 404, 403, 403, 403), strict=True):
        each = watch.add(url, answer(status), b"", sent_at=len(verdicts) + 1)
        verdicts.append(walls.is_suspicious(watch, each, has_good_page=True))
    assert verdicts == [False] * 6 + [True]
    assert not walls.is_suspicious(watch, FORBIDDEN, has_good_page=False)


@pytest.mark.parametrize(("title", "length"), [("Denied: /shop/{}", 3), ("A {} kettle", 1)])
def test_a_title_may_differ_as_the_rest_of_a_page_may(title, length):
    watch = Watch()
    for sent_at, name in enumerate(["copper", "steel", "glass"], 1):
        body = f"<title>{title.format(name)}</title>Log in".encode()
        watch.add(name, Answer(answers.PAGE, len(body)), body, sent_at)
    assert watch.length == length


def test_a_reply_that_was_overtaken_does_not_end_a_streak():
    watch = Watch()
    for url, status, sent_at in ("a", 403, 2), ("b", 200, 1), ("c", 403, 3):
        watch.add(url, answer(status, "A page"), b"A page", sent_at)
    assert watch.length == 2


@pytest.mark.parametrize("overtakers", ["a", "az"])
def test_a_refusal_that_pages_overtook_still_begins_a_streak(overtakers):
    watch, pages = Watch(), [(url, 200, 3) for url in overtakers]
    for url, status, sent_at in *pages, ("b", 403, 1), ("c", 200, 2), ("d", 403, 4):
        watch.add(url, answer(status, "A page"), b"A page", sent_at)
    assert (watch.length, watch.is_in_streak(FORBIDDEN)) == (2, True)


@pytest.mark.parametrize("kind", [answers.CHALLENGE, answers.ERROR, "HTTP 403"])
def test_a_tiny_page_is_not_counted_against_a_wall_that_is_no_page(kind):
    watch = Watch()
    watch.add("a", Answer(answers.PAGE, 2), b"{}", sent_at=1)
    watch.let_out = 1
    assert watch.hear(Wall(1, Answer(kind), "", (), State.LIFTED)) == 0


def test_a_harmless_status_is_suspected_again_after_a_while():
    watch = Watch()
    watch.hear(Wall(1, FORBIDDEN, "", (), State.HARMLESS))
    assert sum(watch.take_pass(FORBIDDEN) for _ in range(99)) == walls.HARMLESS_FOR


def test_neither_the_walls_own_page_nor_its_target_is_asked_first():
    shop, login = (
        GoodPage(URL, answer(body="Shop")),
        GoodPage("https://a.test/login", answer(body="Log in")),
    )
    assert walls.worth_asking([shop, login], answer(body="Log in")) == [shop]
    assert walls.worth_asking([shop, login], answer(302, location="/login")) == [shop, login]


@pytest.mark.parametrize(
    ("kind", "failure"), [("HTTP 403", "blocked"), (answers.ERROR, "host_down")]
)
def test_a_wall_is_probed_for_exactly_the_patience(kind, failure):
    condition, now = origins.wall_found(Condition(), Wall(1, Answer(kind), "why", ())), 0
    while not condition.given_up:
        change = origins.wall_held(condition, condition.wall, Settings(), now, 0)
        condition, now = change.condition, now + change.hold
    assert (now, condition.given_up[0]) == (120, failure)
