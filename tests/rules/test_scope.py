import pytest

from silkline.errors import UsageError
from silkline.rules.scope import Scope

HOME = "https://a.test/"


@pytest.mark.parametrize(
    ("kind", "home", "inside", "outside"),
    [
        ("host", HOME, "http://www.a.test/x", "https://sub.a.test/"),
        ("host", HOME, "https://a.test/x", "https://a.test:8443/"),
        ("domain", "https://shop.example.co.uk/", "http://example.co.uk/", "http://other.co.uk/"),
        ("domain", "http://127.0.0.1/", "http://127.0.0.1:81/", "http://127.1.0.1/"),
        ("prefix", HOME + "docs", HOME + "docs/x", HOME + "docs2"),
        ("prefix", HOME + "man/ls.1", HOME + "man/cp.1", HOME),
        ("prefix", HOME + "docs/index.html", HOME + "docs", HOME),
    ],
)
def test_a_scope_ends_where_it_says(kind, home, inside, outside):
    assert Scope(kind).allows(inside, home)
    assert not Scope(kind).allows(outside, home)
    assert Scope("any").allows(outside, home)


def test_every_added_seed_is_in_scope():
    scope = Scope("host")
    scope.add("https://b.test/")
    assert scope.allows("https://b.test/x", HOME)


def test_exclude_wins_over_include_and_neither_applies_to_the_seed():
    scope = Scope("host", include=["/docs"], exclude=["old"])
    paths = ["", "docs", "docs/old", "blog"]
    assert [path for path in paths if scope.allows(HOME + path, HOME)] == ["", "docs"]
    assert not scope.allows("https://b.test/docs", HOME)


def test_a_wrong_scope_or_pattern_names_its_flag():
    with pytest.raises(UsageError, match="--scope"):
        Scope("site")
    with pytest.raises(UsageError, match="--exclude"):
        Scope("host", exclude=["("])


@pytest.mark.parametrize("name", ["3.2", "3.x", "node.js"])
def test_a_seed_with_a_dot_that_redirects_to_a_folder_stands_for_that(name):
    scope, home = Scope("prefix"), f"{HOME}docs/{name}/"
    scope.add(home.rstrip("/"))
    assert scope.allows(home + "intro", home)
    assert not scope.allows(HOME + "docs/3.1/", home)
