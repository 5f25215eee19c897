from contextlib import ExitStack, closing

import pytest

from support.command import Silkline
from support.nginx import Nginx
from support.site import Site


@pytest.fixture
def make_site():
    """Start any number of sites; takes the arguments of `Site`."""
    with ExitStack() as sites:
        yield lambda *args, **options: sites.enter_context(closing(Site(*args, **options)))


@pytest.fixture
def site(make_site):
    """A running site with no routes yet."""
    return make_site()


@pytest.fixture
def make_nginx(tmp_path_factory):
    """Start a real nginx; takes the arguments of `Nginx` after its directory."""
    with ExitStack() as servers:

        def start(pages, **options):
            server = Nginx(tmp_path_factory.mktemp("nginx"), pages, **options)
            return servers.enter_context(closing(server))

        yield start


@pytest.fixture
def silkline(tmp_path):
    """The command, run in `tmp_path`. Whatever is still running at the end is killed."""
    with closing(Silkline(tmp_path)) as command:
        yield command
