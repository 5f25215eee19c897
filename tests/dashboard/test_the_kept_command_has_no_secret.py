import shlex

import pytest

from silkline import Spider
from silkline.cli.command_line import to_go_on
from silkline.cli.parser import parse
from silkline.run.terms import Terms
from silkline.store.protocol import Snapshot
from support.fleets import status_of
from support.site import page


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("crawl a.test --fresh --again --retry-failed --delay=2 -q", "crawl a.test --delay 2 -q"),
        ("crawl a.test -H a:S -Ha:S=S -qHa:S", "crawl a.test -H *** -H *** -q -H ***"),
        ("crawl a.test --header=a:S --auth u:S", "crawl a.test --header *** --auth ***"),
        ("crawl a.test --proxy S --notify http://S", "crawl a.test --proxy *** --notify ***"),
        ("run s.py -a k=S -sK=S -qoa.csv", "run s.py -a *** -s *** -q -o a.csv"),
        (
            "crawl --login a.test/?S --login-field p=S",
            "crawl --login a.test/?*** --login-field ***",
        ),
        ("fetch https://u:S@a.test/x?k=S u:S@a.test", "fetch https://***@a.test/x?*** ***@a.test"),
        ("fetch http://u:S/S@a.test http://u:S?S@a.test", "fetch http://***@a.test http://***"),
        ("fetch a.test/@me a.test/;id=S -- a.test#S", "fetch a.test/@me a.test/;*** -- a.test#***"),
        ("run s.py --state redis://:S@h/1?password=S", "run s.py --state redis://***@h/1?***"),
        ("run s.py -o mongodb://h/db?password=S@S", "run s.py -o mongodb://***"),
        ("check a.test --exclude=-old? --seeds -", "check a.test --exclude=-old? --seeds -"),
    ],
)
def test_only_what_is_known_to_be_harmless_is_kept(typed, kept):
    assert to_go_on(parse(shlex.split(typed)).typed) == kept.split()


def test_a_crawl_from_python_and_an_older_state_have_no_command(run, site):
    class Home(Spider):
        def parse(self, response):
            yield {"url": response.url}

    site.routes["/"] = page()
    run(Home, "/", state="home.db")
    older = b'{"health_rules": {}, "can_retry_failed": true, "has_usual_fingerprint": true}'
    for snapshot in status_of("home.db"), Snapshot(terms=older):
        terms = Terms.read(snapshot)
        assert (terms.line_to_go_on, terms.folder) == (None, None)
