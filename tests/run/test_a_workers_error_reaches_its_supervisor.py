import pytest

from silkline import UsageError
from silkline.run.supervisor import Supervisor


class NoSeedsError(UsageError):
    """As a spider might raise from `start()`."""


def test_an_error_of_any_class_and_any_text_is_raised_again():
    def make_worker():
        raise NoSeedsError("cannot read caf\udce9.txt")

    with pytest.raises(UsageError, match=r"cannot read caf\?\.txt"):
        Supervisor(1, make_worker).run()
