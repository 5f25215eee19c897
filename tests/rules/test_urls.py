import random

import pytest

from silkline.errors import UsageError
from silkline.rules import urls


@pytest.mark.parametrize(
    ("link", "url"),
    [
        ("../x#part", "https://a.test/x"),
        (" \n/x y\t", "https://a.test/x%20y"),
        ("\\x", "https://a.test/x"),
        ("//B.test:443", "https://b.test/"),
        ("?q=é", "https://a.test/d/p?q=%C3%A9"),
        ("http://bücher.test", "http://xn--bcher-kva.test/"),
    ],
)
def test_links_resolve_as_in_a_browser(link, url):
    assert urls.resolve(link, "https://a.test/d/p") == url


@pytest.mark.parametrize(
    ("text", "url"),
    [
        (" a.test ", "https://a.test/"),
        ("a.test:8443/x", "https://a.test:8443/x"),
        ("localhost:8000", "http://localhost:8000/"),
        ("[::1]:81", "http://[::1]:81/"),
        ("HTTP://A.test#x", "http://a.test/"),
    ],
)
def test_a_seed_is_read_as_a_person_types_it(text, url):
    assert urls.seed_url(text) == url


@pytest.mark.parametrize("text", ["", "word", "./a.txt", "http://", "ftp://me:secret@a.test/"])
def test_a_wrong_seed_is_refused_without_its_password(text):
    with pytest.raises(UsageError) as error:
        urls.seed_url(text)
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("http://a/", ("http://a", "a", "/")),
        ("https://u:p@a.test.:81/x@y?z", ("https://a.test.:81", "a.test", "/x@y?z")),
        ("http://[::1]/x", ("http://[::1]", "[::1]", "/x")),
        ("http://[::1]:81/", ("http://[::1]:81", "[::1]", "/")),
    ],
)
def test_origin_host_and_path(url, parts):
    assert (urls.origin_of(url), urls.host_of(url), urls.path_of(url)) == parts


def test_credentials_become_a_header():
    assert urls.split_credentials("http://u:p%40@a.test/") == ("http://a.test/", "Basic dTpwQA==")
    assert urls.split_credentials("http://a.test/@me") == ("http://a.test/@me", None)


@pytest.mark.parametrize(
    ("path", "same"),
    [
        ("/%7ea%2f", "/~a%2F"),
        ("/?b=2&a=9&&a=1", "/?a=9&a=1&b=2"),
        ("/?utm_source=x&gclid=1", "/"),
        ("/p;jsessionid=1?", "/p"),
        (
            "/t?SessionID=11&sessid=opening-keynote-2026",
            "/t?SessionID=11&sessid=opening-keynote-2026",
        ),
        ("/t?SessionID=k3j4h5g6f7d8s9a0q1w2&sessid=", "/t"),
        ("/P/?ref=x&sid=7&source=y", "/P/?ref=x&sid=7&source=y"),
    ],
)
def test_spellings_of_one_page_are_merged_and_no_others(path, same):
    assert urls.canonical("http://a.test" + path) == "http://a.test" + same


def test_fingerprints_are_a_stored_format_and_do_not_change():
    url = "https://example.com/"
    assert urls.fingerprint(url).hex() == "c72522da0a6ca417a2723f5c"
    assert urls.fingerprint(url, "POST").hex() == "8be79674088285f983815551"
    assert urls.fingerprint(url, "POST", b"a=1").hex() == "9a61ac1c567c5efbe86f9413"


def test_following_a_link_gives_what_the_full_parser_gives():
    chance = random.Random(1)
    pieces = ["a", "b-", "_", ".", "..", "/", "//", "?", "%2e", ":", "é", " ", "https://a.test/"]
    pages = ["https://a.test/", "https://a.test/d/p", "https://a.test/d/?q=/x", "http://a.test:8/p"]
    for _ in range(5000):
        link, page = "".join(chance.choices(pieces, k=chance.randrange(5))), chance.choice(pages)
        try:
            expected = urls.resolve(link, page)
        except ValueError:
            with pytest.raises(ValueError, match="Invalid"):
                urls.follow(link, page)
        else:
            assert urls.follow(link, page) == expected, (link, page)
