"""A browser costs a second to start, so each test here puts many pages through one crawl."""

import pytest

from support.apps import BROWSER, Crawled
from support.programs import require


@pytest.fixture
def crawled(tmp_path, site):
    """Run a spider on the site to its end; takes settings."""
    return lambda spider, **options: Crawled(tmp_path, site, spider, **options)


@pytest.fixture
def browser():
    return require(BROWSER)
