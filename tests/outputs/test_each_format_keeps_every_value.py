"""Awkward items, written by the command and read by something else."""

import codecs
import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.readers import FILES, into, names_in, read

AWKWARD = [
    {"name": 'Zoë, "北京" 🕷\r\nnext\u2028line\0', "price": 1, "tags": ["a", None], "code": 7},
    {"name": "", "price": -2.5, "tags": [], "code": "x7", "size": {"w": [1, 2]}, "sold": True},
    {},
    {"name": None, "id": 2**63 - 1, "huge": 2**70, "never": None, "rows": [{"a": 1}], "": 0},
]


@pytest.fixture
def write(cli, spider_of, tmp_path):
    def run(items, name):
        cli.run("run", spider_of(items), "-o", name)
        return tmp_path / name

    return run


def test_the_json_formats_give_back_the_items_as_they_were(cli, spider_of, tmp_path):
    names = "out.json", "out.jsonl", "out.jsonl.gz"
    cli.run("run", spider_of(AWKWARD), *into(*names))
    for name in names:
        assert read(tmp_path / name) == AWKWARD


def test_csv_has_every_column_and_nested_values_as_json(write):
    path = write(AWKWARD, "out.csv")
    first, second, empty, last = read(path)
    assert path.read_bytes().startswith(codecs.BOM_UTF8 + b"name,price,tags,code,size,sold,id,")
    assert (first["name"], first["price"], first["size"]) == (AWKWARD[0]["name"], "1", "")
    assert (second["price"], second["sold"]) == ("-2.5", "true")
    assert json.loads(second["size"]) == {"w": [1, 2]}
    assert set(empty.values()) == {""}
    assert (last["huge"], last["name"], last[""]) == (str(2**70), "", "0")


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers(write):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", "\rx", " =1", "＝1", "-1\n"]
    harmless = [-5, -1.5e-7, "-5", "+3.25", "-1e3", "a=b", "'quoted"]
    rows = read(write([{"=head": value} for value in formulas + harmless], "out.csv"))
    cells = [row["'=head"] for row in rows]
    assert cells[: len(formulas)] == [f"'{formula}" for formula in formulas]
    assert cells[len(formulas) :] == ["-5", "-1.5e-7", *harmless[2:]]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_csv_has_no_formula_whatever_separates(write, separator):
    values = ["a;=1+1;b", "a\t@A1", 'a; "+1+1"', "a\n=1", "\r\n-1+1", "a;;＝1", ["a;=1"], "a;\t=1"]
    path = write([{"first": each, "b;=1": each, "last": 1} for each in values], "out.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
    assert [each for each in cells if each.lstrip().startswith(tuple("=+-@＝"))] == []
    assert read(path)[0]["first"] == "a;'=1+1;b"


def test_csv_leaves_prose_and_markdown_lists_as_they_are(write):
    text = "one; two\tthree = 3\n- four\n  - five\n\n---\n"
    assert read(write([{"text": text}], "out.csv")) == [{"text": text}]


def test_parquet_gives_each_column_the_type_that_holds_all_its_values(write):
    table = pq.ParquetFile(write(AWKWARD, "at 12:30.parquet")).read()
    columns = {name: (table[name].type, table[name].to_pylist()) for name in table.column_names}
    assert columns == {
        "name": (pa.string(), [AWKWARD[0]["name"], "", None, None]),
        "price": (pa.float64(), [1, -2.5, None, None]),
        "tags": (pa.list_(pa.string()), [["a", None], [], None, None]),
        "code": (pa.string(), ["7", "x7", None, None]),
        "size": (pa.string(), [None, '{"w":[1,2]}', None, None]),
        "sold": (pa.bool_(), [None, True, None, None]),
        "id": (pa.int64(), [None, None, None, 2**63 - 1]),
        "huge": (pa.string(), [None, None, None, str(2**70)]),
        "never": (pa.string(), [None] * 4),
        "rows": (pa.string(), [None, None, None, '[{"a":1}]']),
        "": (pa.int64(), [None, None, None, 0]),
    }


def test_parquet_copes_with_a_field_that_comes_or_changes_after_the_first_row_group(write):
    items = "[{'n': n, 'pad': 'x' * 9000} for n in range(1000)] + [{'n': 'last', 'late': 1.5}]"
    file = pq.ParquetFile(write(items, "out.parquet"))
    table = file.read()
    assert file.num_row_groups > 1
    assert table["n"].to_pylist() == [*map(str, range(1000)), "last"]
    assert table["late"].to_pylist() == [None] * 1000 + [1.5]


def test_no_items_make_files_that_still_open(silkline, spider_of, tmp_path):
    silkline.run("run", spider_of([]), *into(*FILES), exits=1)
    assert [read(tmp_path / name) for name in FILES] == [[]] * len(FILES)
    assert names_in(tmp_path) == set(FILES)


def test_an_unknown_ending_is_refused_before_any_request(cli, site):
    assert ".parquet" in cli.run("crawl", site.url(), "-o", "out.xlsx", exits=2).stderr
    assert not site.count()


def test_a_file_named_twice_is_written_once(cli, spider_of, server, tmp_path):
    names = "out.json", tmp_path / "out.json"
    result = cli.run("run", spider_of([{"a": 1}]), *into(*names), "--state", server.url)
    assert read(tmp_path / "out.json") == [{"a": 1}]
    assert "1 in out.json\n" in result.stderr
