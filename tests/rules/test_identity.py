import pytest

from silkline import __version__
from silkline.errors import UsageError
from silkline.options.settings import Settings
from silkline.rules.identity import Identity
from silkline.rules.job import Job

A, B = "https://a.test", "https://b.test"
JOB = Job(A + "/", A + "/")


def identity(*seeds, whole=True, **settings):
    return Identity(Settings(**settings), [seed + "/" for seed in seeds], whole)


def test_the_user_agent_is_honest_and_carries_the_contact():
    assert identity(contact="me@a.test").user_agent == f"silkline/{__version__} (+me@a.test)"
    assert identity(headers={"user-agent": "bot"}).headers(JOB, B)["User-Agent"] == "bot"


@pytest.mark.parametrize("seeds", [[A], []], ids=["known", "read later"])
def test_headers_and_credentials_go_only_to_the_seeds_origin(seeds):
    who = identity(*seeds, whole=bool(seeds), headers={"x-key": "k"}, auth="u:p")
    assert who.headers(JOB, A).items() >= {("X-Key", "k"), ("Authorization", "Basic dTpw")}
    for origin in (B, "http://a.test", A + ":8443"):
        assert who.headers(JOB, origin).keys() == {"User-Agent", "Accept"}


def test_credentials_that_name_an_origin_go_only_there():
    for who in identity(A, B, auth="https://u:p@b.test"), identity(A, "https://u:p@b.test"):
        assert who.headers(JOB, B)["Authorization"] == "Basic dTpw"
        assert "Authorization" not in who.headers(JOB, A)


def test_credentials_must_name_one_of_several_origins():
    with pytest.raises(UsageError, match="several origins"):
        identity(A, B, auth="u:p")
    with pytest.raises(UsageError, match="several origins"):
        identity(A, whole=False, auth="u:p").meet_seed(B)
