import pytest

from benchmarks import apps
from support.programs import require


@pytest.mark.parametrize("name", apps.NAMES)
def test_an_app_that_was_built_from_npm_is_empty_until_it_is_rendered(cli, browser, name):
    require("nginx"), require("npm")
    with apps.serve(name, products=3) as (site, sentences):
        said = cli.crawl(site.url, exits=1).stderr
        assert "1 of 1 pages are empty until scripts fill them" in said
        cli.type(said.partition("  next      ")[2])
    texts = {"/" + item["url"].removeprefix(site.url): item["text"] for item in cli.items()}
    expected = {path.removesuffix("#/"): each for path, each in sentences.items()}
    assert len(cli.items()) == len(texts)
    assert texts.keys() == expected.keys()
    assert apps.missing(expected, texts) == {}
