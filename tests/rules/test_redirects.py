import pytest

from silkline import Settings
from silkline.rules.identity import Identity
from silkline.rules.job import Job
from silkline.rules.redirects import follow, target
from silkline.rules.urls import origin_of

A, B = "https://a.test/", "https://b.test/"


@pytest.mark.parametrize(
    ("location", "url"),
    [("x#part", A + "x"), ("/\xe9%20", A + "%E9%20"), ("//u:p@b.test", B), ("app:x", "app:x")],
)
def test_a_location_keeps_its_bytes_and_loses_its_credentials(location, url):
    assert target(location, A) == url


@pytest.mark.parametrize(
    ("method", "status", "kept"),
    [("POST", 302, False), ("PUT", 303, False), ("PUT", 301, True), ("POST", 307, True)],
)
def test_method_and_body_change_as_the_fetch_standard_says(method, status, kept):
    headers = {"Content-Type": "text/plain"}
    hop = follow(
        Job(A, A, method=method, body=b"x", headers=headers, idempotent=False), status, A + "x"
    )
    expected = (method, b"x", headers, False) if kept else ("GET", None, {}, True)
    assert (hop.method, hop.body, hop.headers, hop.idempotent) == expected


def test_private_headers_stay_with_their_origin():
    job = Job(A, A, headers={"Authorization": "x", "X-Key": "x", "Accept": "y"})
    assert follow(job, 302, A + "x").headers == job.headers
    assert follow(job, 302, B).headers == follow(job, 302, "http://a.test/").headers
    assert follow(job, 302, B).headers == {"Accept": "y"}


def test_a_hop_remembers_the_first_request_and_only_a_seed_moves_home():
    hop = follow(follow(Job(A, A), 301, A + "x"), 301, B)
    assert (hop.first, hop.hops, hop.home) == (Job(A, A), 2, B)
    assert follow(Job(A + "x", A, referrer=A), 301, B).home is None


@pytest.mark.parametrize(
    ("source", "led_to", "kept"),
    [
        ("http://a.test/", A, {"X-Key", "Authorization"}),
        ("http://a.test:8080/", "https://a.test:8443/", {"X-Key"}),
        ("http://a.test/", B, set()),
        (A, "http://a.test/", set()),
        (A, "https://a.test:8443/", set()),
    ],
)
def test_headers_go_from_http_to_https_on_one_host(source, led_to, kept):
    headers = {"X-Key": "1", "Authorization": "2"}
    hop = follow(Job(source, source, headers=headers), 301, led_to)
    assert set(hop.headers) == kept

    of_the_crawl = Identity(Settings(headers=headers), [source], is_complete=True)
    link = Job(led_to + "page", source, home=hop.home, referrer=led_to)
    assert of_the_crawl.headers(link, origin_of(led_to)).keys() & headers.keys() == kept
