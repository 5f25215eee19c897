"""The reference is current, and the links between pages lead somewhere."""

import re
import runpy
from pathlib import Path

import pytest

from silkline.rules.counters import BUILT_IN

ROOT = Path(__file__).parents[1]
DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *DOCS]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [target for target in targets if "://" not in target]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_the_reference_of_options_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "write_options.py"))
    written = script["PAGE"].read_text(encoding="utf-8")
    assert written == script["page"](), "run python scripts/write_options.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_resolve(page):
    assert [link for link in links(page) if not resolves(page, link)] == []


def test_the_readme_leads_to_every_page():
    assert {f"docs/{page.name}" for page in DOCS} <= set(links(ROOT / "README.md"))


def test_every_built_in_counter_is_documented():
    listed = re.findall(r"`(.*?)`", prose(ROOT / "docs" / "crawling.md").split("## Counters")[1])
    by_kind = ("failed/", "skipped/", "error/")
    assert {name for name in BUILT_IN if not name.startswith(by_kind)} <= set(listed)
