import textwrap

import pytest

from support.command import paths_of
from support.readers import FILES, read


@pytest.fixture
def expect(tmp_path):
    """Check that each file holds exactly these pages."""

    def check(paths, names=FILES):
        for name in names:
            assert paths_of(read(tmp_path / name)) == sorted(paths), name

    return check


@pytest.fixture
def spider_of(site, tmp_path_factory):
    """Write a spider that yields the items of a Python expression, and give its path."""

    def write(items):
        site.routes["/"] = "a page"
        path = tmp_path_factory.mktemp("spider") / "things.py"
        source = f"""
            import silkline

            class Things(silkline.Spider):
                start_urls = [{site.url()!r}]

                def parse(self, response):
                    yield from {items}
        """
        path.write_text(textwrap.dedent(source), encoding="utf-8")
        return path

    return write
