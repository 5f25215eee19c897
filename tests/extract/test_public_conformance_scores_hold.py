"""Public test suites, through silkline's own functions. Their URLs are never fetched."""

import base64
import html
import json
import os
import re
from pathlib import Path

import pytest

from silkline import Response
from silkline.rules import urls
from silkline.rules.robots import Robots

DATA = Path(os.environ.get("SILKLINE_TEST_DATA", ""))
FRENCH = "Le garçon a mangé une crème brûlée à côté de la fenêtre, où l'été s'achève."

pytestmark = pytest.mark.skipif(
    not os.environ.get("SILKLINE_TEST_DATA"), reason="SILKLINE_TEST_DATA is not set"
)


def url_cases():
    return [c for c in json.loads((DATA / "wpt/urltestdata.json").read_bytes()) if type(c) is dict]


def test_every_web_url_resolves_as_the_web_platform_tests_say():
    cases = [case for case in url_cases() if case.get("protocol") in ("http:", "https:")]
    assert len(cases) == 247
    for case in cases:
        assert urls.resolve(case["input"], case["base"]) == case["href"].partition("#")[0]


def test_no_url_that_the_web_platform_tests_refuse_is_accepted():
    for case in (case for case in url_cases() if case.get("failure")):
        with pytest.raises(ValueError):  # noqa: PT011
            urls.resolve(case["input"], case["base"])


def test_the_same_urls_are_found_as_links_on_a_page():
    for case in url_cases():
        text, base = case["input"], case["base"] or "http://shop.localhost/"
        if urls.is_web(case.get("href", "")) and urls.is_web(base) and "\0" not in text:
            if not case["base"] and "://" not in text:
                continue
            markup = f'<meta charset=utf-8><a href="{html.escape(text)}">'
            expected = urls.split_credentials(case["href"].partition("#")[0])[0]
            assert Response(urls.resolve(base), markup.encode()).links() == [expected], text


def test_robots_txt_scores_119_of_googles_124_standard_cases():
    cases = json.loads((DATA / "robotstxt/robots_cases.json").read_bytes())
    right = [
        Robots(base64.b64decode(case["robots_b64"]), case["user_agent"]).allows(case["url"])
        == case["allowed"]
        for case in cases
        if case["type"] == "standard"
    ]
    assert len(right) == 124
    assert sum(right) >= 119


def test_decoding_scores_75_of_html5libs_82_cases():
    right = []
    for path in (DATA / "html5lib-encoding").glob("*.dat"):
        for data, name in re.findall(rb"(?s)#data\n(.*?)\n#encoding\n(\S+)", path.read_bytes()):
            body = data + FRENCH.encode("cp1252")
            expected = body.decode(name.decode(), "replace").removeprefix("\ufeff")
            right.append(Response("http://shop.localhost/", body).text == expected)
    assert len(right) == 82
    assert sum(right) >= 75
