import pytest

from silkline import Settings, UsageError
from silkline.options.settings import DEFAULTS, OPTIONS


def test_none_leaves_out_a_setting_that_is_empty_by_default():
    for name in OPTIONS:
        if (default := getattr(DEFAULTS, name)) in (None, (), {}):
            assert getattr(Settings(**{name: None}), name) == default


@pytest.mark.parametrize(
    "given",
    [
        {"proxy": [None]},
        {"hosts": {"a.test": {"proxy": None}}},
        {"delay": 10**400},
        {"max_size": "9" * 400},
        {"max_size": "0.1"},
        {"skip_calls": "a{99999999999999999999}"},
        {"skip_calls": "(" * 2000 + ")" * 2000},
    ],
    ids=lambda given: next(iter(given)),
)
def test_a_value_that_cannot_be_used_is_a_usage_error(given):
    with pytest.raises(UsageError, match=next(iter(given))):
        Settings(**given)
