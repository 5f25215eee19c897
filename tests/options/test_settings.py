import pytest

from silkline.errors import UsageError
from silkline.options.settings import OPTIONS, Settings, flags


def test_the_defaults_are_polite():
    settings = Settings()
    assert (settings.per_host, settings.delay, settings.ignore_robots) == (2, 0.25, False)


@pytest.mark.parametrize("name", OPTIONS)
def test_every_default_is_a_valid_value(name):
    Settings(**{name: getattr(Settings(), name)})


@pytest.mark.parametrize(
    ("name", "given", "read"),
    [
        ("per_host", "3", 3),
        ("delay", "0.5", 0.5),
        ("max_size", "2MB", 2 << 20),
        ("accept_status", "404,410", {404, 410}),
        ("accept_status", "all", "all"),
        ("headers", ["X-Key: a:b"], {"X-Key": "a:b"}),
    ],
)
def test_text_is_read_and_survives_a_copy(name, given, read):
    settings = Settings(**{name: given})
    assert getattr(settings, name) == getattr(settings.replace(), name) == read


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("per_host", 0),
        ("per_host", 1.5),
        ("per_host", None),
        ("delay", -1),
        ("delay", "nan"),
        ("delay", "inf"),
        ("max_failed", 101),
        ("max_size", "large"),
        ("retry_status", "42"),
        ("headers", {"X-Key": "a\r\nb"}),
        ("fail_if", "many errors"),
        ("proxy", "ftp://a.test"),
        ("fresh", "no"),
    ],
)
def test_a_wrong_value_is_refused_by_its_name_and_flag(name, value):
    with pytest.raises(UsageError, match=rf"{name} \({flags(name)[-1]}\)"):
        Settings(**{name: value})


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(UsageError, match="concurrency"):
        Settings(concurency=1)


def test_fresh_and_retry_failed_exclude_each_other():
    with pytest.raises(UsageError, match="--retry-failed"):
        Settings(fresh=True, retry_failed=True)


def test_a_copy_knows_what_was_given_even_at_its_default():
    assert Settings(retries=3).replace(delay=1).given() == {"retries": 3, "delay": 1}


def test_secrets_are_not_shown():
    settings = Settings(auth="u:secret", proxy="http://u:secret@a.test", headers={"K": "secret"})
    assert "secret" not in repr(settings)
