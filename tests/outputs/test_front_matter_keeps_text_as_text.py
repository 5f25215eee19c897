"""Whatever a page says, its front matter is the same fields."""

import json

import pytest
import yaml

from silkline.outputs.folder.front_matter import front_matter

TEXTS = [
    *("---", "a\n---\nb: c", "-----", "...", "!!python/object/apply:os.getcwd []", "&a *a", "# no"),
    *("null", "no", "1:30", "2024-01-01", "", " ", "'\"\\", "<<", "=", "😀", "k" * 1100),
    "".join(map(chr, [*range(0x100), 0x2028, 0x2029, 0xFEFF, 0xFFFE, 0xFFFF])),
]


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_text_stays_quoted_on_one_line(text):
    before, inside, after = front_matter({"title": text}).split("---")
    (line,) = inside.strip("\n").splitlines()
    assert (before, after) == ("", "\n")
    assert json.loads(line.removeprefix("title: ")) == text


def test_other_values_and_awkward_names():
    fields = {"n": 1e16, "on": None, "a b": [True, 1.5], "more": {"k": {}}}
    assert front_matter(fields) == (
        '---\n"n": 1.0e+16\n"on": null\n"a b": [true, 1.5]\nmore: {k: {}}\n---\n'
    )


def test_a_yaml_parser_reads_back_every_field():
    fields = {text: text for text in TEXTS}
    fields |= {"nested": [dict(fields), 1e16, -1e-7, 2**70, None, False, []]}
    assert next(yaml.safe_load_all(front_matter(fields))) == fields
