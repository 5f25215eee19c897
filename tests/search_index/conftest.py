import itertools
from functools import reduce

import msgspec
import pytest

from silkline.outputs.sqlite import build
from silkline.rules.item_log import with_outline


@pytest.fixture(scope="session")
def make_file(tmp_path_factory):
    """Build a `.sqlite` output from items, or from pairs of an item and its outline."""
    folder, numbers = tmp_path_factory.mktemp("search"), itertools.count()

    def make(*items):
        parts = (item if isinstance(item, tuple) else (item,) for item in items)
        lines = [reduce(with_outline, map(msgspec.json.encode, each)) for each in parts]
        path = folder / f"{next(numbers)}.sqlite"
        build(lambda: iter(lines), path)
        return path

    return make


@pytest.fixture(scope="session")
def index_of(make_file):
    """Build one from texts. Each keyword is a page's URL."""
    return lambda **texts: make_file(*({"url": url, "text": text} for url, text in texts.items()))
