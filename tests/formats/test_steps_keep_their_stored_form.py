import msgspec

from silkline import Click, Fill, Press, Screenshot, Script, Scroll, Wait
from silkline.rules.job import decode_job

STORED = [
    ({"type": "wait", "until": "p", "state": "hidden"}, Wait("p", "hidden")),
    ({"type": "click", "selector": "a", "repeat": 2, "optional": True}, Click("a", 2, True)),
    ({"type": "fill", "selector": "input", "text": "é"}, Fill("input", "é")),
    ({"type": "press", "selector": "input", "key": "Tab"}, Press("input", "Tab")),
    ({"type": "scroll", "repeat": 3}, Scroll(3)),
    ({"type": "script", "code": "1"}, Script("1")),
    ({"type": "screenshot", "path": "a.png", "full_page": False}, Screenshot("a.png", False)),
]


def test_a_request_with_steps_is_read_as_format_2_stores_it():
    stored = {"url": "http://a/", "seed": "http://a/", "render": [each for each, _ in STORED]}
    assert decode_job(msgspec.msgpack.encode(stored)).render == [step for _, step in STORED]
