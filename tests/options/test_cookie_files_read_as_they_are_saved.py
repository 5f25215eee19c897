import json
from pathlib import Path

import pytest

from silkline.options.cookie_file import Cookie, read

SID = Cookie("sid", "a=b", ".shop.test", "/", 2000000000, secure=True, http_only=True)
LINE = "#HttpOnly_.shop.test\tTRUE\t/\tTRUE\t2000000000\tsid\ta=b"
PLAIN = {"name": "sid", "value": "a=b", "domain": ".shop.test", "secure": True, "httpOnly": True}
SAVED = {
    "curl": f"# Netscape HTTP Cookie File\n# a comment\n\n{LINE}\n",
    "no head": LINE,
    "old Mac": f"# Netscape\r{LINE}\r",
    "pasted with spaces": "  " + LINE.replace("\t", "    ") + " \n",
    "lower case": LINE.replace("TRUE", "true"),
    "no dot": LINE.replace("_.", "_"),
    "milliseconds": LINE.replace("2000000000", "2000000000000.5"),
    "add-on": json.dumps([PLAIN | {"expirationDate": 2e9 + 0.5, "hostOnly": False}]),
    "Playwright": json.dumps({"cookies": [PLAIN | {"expires": 2e9}], "origins": []}, indent=2),
    "Selenium": json.dumps(PLAIN | {"expiry": 2000000000}),
    "a date": json.dumps([PLAIN | {"expires": "2033-05-18T03:33:20.000Z"}]),
    "Quick Manager": json.dumps(
        [
            {"Host raw": "https://.shop.test/", "Name raw": "sid", "Content raw": "a=b"}
            | {"Expires": "18-05-2033", "Expires raw": "2000000000", "Send for raw": "true"}
            | {"HTTP only raw": "true", "This domain only raw": "false", "Path raw": "/"}
        ]
    ),
}


def saved(data):
    Path("cookies").write_bytes(data.encode() if isinstance(data, str) else data)
    return read(Path("cookies"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("kind", SAVED)
def test_each_export_gives_the_same_cookie(kind, encoding):
    assert saved(SAVED[kind].replace("\n", "\r\n").encode(encoding)) == [SID]


@pytest.mark.parametrize(
    ("text", "cookie"),
    [
        ("localhost:8000\tFALSE\t/\tFALSE\t0\tempty\t", Cookie("empty", "", "localhost")),
        ("localhost.local\tFALSE\t/a\tFALSE\t\tn\tv w", Cookie("n", "v w", "localhost", "/a")),
        ("a.test\tFALSE\t/\tFALSE\t\t7\tv", Cookie("7", "v", "a.test")),
        ('[{"name":"n","value":"v","domain":"a.test","expires":-1}]', Cookie("n", "v", "a.test")),
        ("Cookie: n=v;", Cookie("n", "v")),
        ('"n=v"', Cookie("n", "v")),
        ("GET /?a=b HTTP/1.1\r\nHost: a.test\r\ncookie\r\nn=v\r\nAccept: */*", Cookie("n", "v")),
        ("curl 'http://a.test/' \\\n  -H 'accept: */*' \\\n  -b 'n=v'", Cookie("n", "v")),
        ("n\tv\ta.test\t/\tSession\t2\t✓", Cookie("n", "v", "a.test")),
        ('{"Request Cookies": {"n": "v"}}', Cookie("n", "v")),
    ],
)
def test_parts_may_be_missing(text, cookie):
    assert saved(text) == [cookie]


@pytest.mark.parametrize(
    ("data", "why"),
    [
        ("# Netscape HTTP Cookie File\n", "no cookie"),
        (f"{LINE}\nhunter2", "line 2 is neither"),
        ('[{"name": "sid", "value": "hunter2"', "not valid JSON"),
        ('[{"title": "hunter2"}]', "entry 1"),
        ('[{"name": "sid", "value": "hunter2\\r\\nX: 1"}]', "line break"),
        (b"SQLite format 3\0", "has to be exported"),
        ("[" * 100_000, "nests too deeply"),
    ],
    ids=range(7),
)
def test_what_is_no_cookie_file_is_named_without_its_values(data, why):
    with pytest.raises(ValueError, match=why) as raised:
        saved(data)
    assert "hunter2" not in str(raised.value)
