import pytest

from support.nightly import Nightly


@pytest.fixture
def nightly(site, cli):
    """On the SQLite store."""
    return Nightly(site, cli, ".silkline/a.db")


@pytest.fixture
def on_each_store(site, cli, state):
    return Nightly(site, cli, state)
