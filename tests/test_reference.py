"""The generated pages are current, and the reference leaves out no public name."""

import inspect
import re
import runpy
from pathlib import Path

import pytest

import silkline
import silkline.scrapy
import silkline.testing
from silkline.rules.counters import FAILURE_KINDS, SKIP_KINDS

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "docs" / "reference"
PUBLIC = {
    name: getattr(module, name)
    for module in (silkline, silkline.scrapy, silkline.testing)
    for name in module.__all__
    if name != "__version__"
}
WITH_MEMBERS = {"Failure", "Hit", "Output", "Report", "Request", "Response", "Result", "Spider"}


def test_the_generated_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "scripts/write_reference.py"))["pages"]().items():
        assert path.read_text(encoding="utf-8") == text, "run python scripts/write_reference.py"


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_documented_with_its_members(name):
    sections = (REFERENCE / "python.md").read_text(encoding="utf-8").split("\n### ")
    (section,) = (each for each in sections if each.startswith(f"{name}\n"))
    if name in WITH_MEMBERS:
        members = {*dir(PUBLIC[name]), *inspect.get_annotations(PUBLIC[name])}
        public = {each for each in members if not each.startswith("_")}
        assert public - set(re.findall(r"`(\w+)", section)) == set()


def test_every_kind_of_failure_and_skip_is_documented():
    text = (REFERENCE / "failures.md").read_text(encoding="utf-8")
    first_cells = " ".join(re.findall(r"(?m)^\| (.*?) \|", text))
    assert {*FAILURE_KINDS, *SKIP_KINDS} <= set(re.findall(r"`(.*?)`", first_cells))
