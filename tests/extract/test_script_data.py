"""The JSON in a script tag, by id, variable or selector."""

import pytest

from silkline.extract.document import parse
from silkline.extract.metadata import script_data


def read(script, name):
    return script_data.read(parse(f"<script src=a.js></script><script>{script}</script>"), name)


@pytest.mark.parametrize("name", ["a:1", "script[type='application/json']", ".data", "script.data"])
@pytest.mark.parametrize("text", ['{"a": 1}', '<!--{"a": 1}-->', 'window.b = {"a": 1};'])
def test_by_id_or_selector(name, text):
    html = f'<p class=data></p><script id="a:1" class=data type=application/json>{text}</script>'
    assert script_data.read(parse(html), name) == {"a": 1}


@pytest.mark.parametrize("name", ["$x", "window.$x", "window['$x']"])
@pytest.mark.parametrize(
    "script",
    [
        'window.$x = {"a": "};"}; go()',
        'var b=1,$x={"a":"};"},c=2',
        'self["$x"] =\n/* state */ {"a": "};"} // end',
        'window.$x = window.$x || {}; $x = {"a": "};"}',
        'let $x = null; if ($x == 1) $x = {"a": "};"}\ngo()',
        '// $x = 1;\n/* a\n$x = 2; */ b$x = 3; b.$x = 4; const $x = {"a": "};"}',
        r'var $x = JSON.parse("{\"a\": \"\x7d\u003b\"}");',
        """var $x = JSON.parse('{"a": "};"}');""",
        'var $x = JSON.parse(`{"a": "};"}`);',
        'var $x = JSON.parse(decodeURIComponent("%7B%22a%22:%22%7D;%22%7D"));',
    ],
)
def test_by_variable(script, name):
    assert read(script, name) == {"a": "};"}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("[]", []),
        ("0", 0),
        ("false", False),
        (r'"\ud83d"', "\ufffd"),
        (r"""JSON.parse('"\ud83d\ude00 \u{1f600} it\'s \\ud83d"')""", "😀 😀 it's \ufffd"),
    ],
)
def test_any_value_is_given(value, expected):
    assert read(f"app.state = {value};", "app.state") == expected


@pytest.mark.parametrize("name", ["x", "body", "#none", "$y", "1:a", ""])
def test_what_is_absent_is_none(name):
    assert read("go(x); x === 1; x => 2; xx = 3; u = '?x=4'", name) is None


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("{a: 1}", "double quotes at 'a: 1}'"),
        ('{"a": undefined}', "expecting value at 'undefined}'"),
        ('{"a": NaN}', "it has NaN"),
        ("(function(){})()", "function"),
        ("1 + 2", "part of an expression"),
        ("[1].map(f)", "part of an expression"),
        ('JSON.parse("[1]" + b)', "one plain string"),
        ("JSON.parse(`${a}`)", "one plain string"),
        ('JSON.parse("")', "it is empty"),
        ('JSON.parse("1 2")', "more follows"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        pytest.param("{a; x = " * 20_000, "double quotes", id="many"),
    ],
)
def test_what_is_not_json_says_why(value, cause):
    with pytest.raises(ValueError, match="x is in the page, but is not JSON") as error:
        read(f"var x = {value}", "x")
    assert cause in str(error.value)
