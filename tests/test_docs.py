"""The links between pages lead somewhere, and the manual leaves out no page or field."""

import re
from pathlib import Path

import pytest

from silkline.site.fields import PAGE_FIELDS

ROOT = Path(__file__).parents[1]
INDEX = ROOT / "docs" / "README.md"
DOCS = sorted((ROOT / "docs").rglob("*.md"))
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_between_pages_resolve(page):
    assert [link for link in links(page) if not resolves(page, link)] == []


def test_the_readme_leads_to_the_index():
    assert "docs/README.md" in links(ROOT / "README.md")


def test_the_index_leads_to_every_page():
    assert set(DOCS) - {INDEX.parent / link for link in links(INDEX)} == {INDEX}


def test_every_field_of_a_page_is_documented():
    table = prose(ROOT / "docs" / "reference" / "fields.md")
    first_cells = " ".join(re.findall(r"(?m)^\| (.*?) \|", table))
    assert set(PAGE_FIELDS) <= set(re.findall(r"`(.*?)`", first_cells))
