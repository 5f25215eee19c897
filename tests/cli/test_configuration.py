"""Options from a file and from the environment, and the logs."""

import gzip
import json
from pathlib import Path

import pytest

from silkline import Settings, UsageError
from silkline.cli.parser import given_settings, parse
from silkline.options.settings import OPTIONS
from support.proxies import HttpProxy
from support.site import Reply, page

FILE = """# café
urls = ["http://a.test/"]
output = "a.csv"
fields = ["url", "title"]
chunk_size = "${SIZE}"
unique = true
delay = 1
per_host = 1
retries = 1
retry_status = [500, 503]
exclude = ['\\d$${x}$']
proxy = "http://jo:${SECRET}@proxy.test:3128"
auth = "jo:${SECRET}"
headers = { X-Key = "${SECRET}" }
"""


def parsed(text, *flags, command="crawl", encoding="utf-8"):
    Path("c.toml").write_bytes(text.encode(encoding))
    return parse([command, "--config", "c.toml", *flags])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_flags_win_over_the_environment_which_wins_over_the_file(monkeypatch, encoding):
    environment = {"SIZE": "300", "SECRET": "a/b@c", "SILKLINE_PER_HOST": "2", "SILKLINE_DEPTH": ""}
    environment |= {"SILKLINE_RETRIES": "2", "SILKLINE_UNIQUE": "false", "SILKLINE_SCOPE": "any"}
    for name, value in (environment | {"SILKLINE_INCLUDE": '["a", "b"]'}).items():
        monkeypatch.setenv(name, value)
    options = parsed(FILE.replace("\n", "\r\n"), "--retries=3", "--scope=host", encoding=encoding)
    assert (options.urls, options.output, options.fields) == (
        ["http://a.test/"],
        ["a.csv"],
        "url,title",
    )
    assert (options.chunk_size, options.unique, options.scope) == (300, False, "host")
    assert (options.include, options.exclude) == (["a", "b"], ["\\d${x}$"])
    assert Settings(**given_settings(options)).given() == {
        "delay": 1,
        "per_host": 2,
        "retries": 3,
        "retry_status": {500, 503},
        "proxy": ("http://jo:a%2Fb%40c@proxy.test:3128",),
        "auth": ("jo:a/b@c",),
        "headers": {"X-Key": "a/b@c"},
    }


@pytest.mark.parametrize("name", OPTIONS)
def test_every_setting_is_a_key_of_the_file(name):
    with pytest.raises(UsageError, match=rf"c\.toml: {name} needs the environment variable UNSET"):
        parsed(f'{name} = "${{UNSET}}"')


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("per_hots = 1", "crawl has no option 'per_hots'; did you mean 'per_host'"),
        ("header = 'A: b'", "did you mean 'headers'"),
        ("delay = 'soon'", "c.toml: delay: expected a number"),
        ("again = 'maybe'", "expected true or false"),
        ("log_format = 'xml'", "expected text or json"),
        ("[output]\na = 1", "not a table"),
        ("[hosts.'a.test']\ndealy = 1", "a.test has no setting 'dealy'; did you mean 'delay'"),
        ("[hosts.a.test]\ndelay = 1", "needs quotes"),
        ('\noutput = "C:\\Users\\a.csv"', "line 2.*single quotes"),
        ("proxy = 'proxy.test:3128:jo:hunter2'", "expected a proxy such as"),
        ("cache = 's3://crawls/cache'", "on this machine"),
        ("auth = jo:hunter2", "text goes in quotes"),
    ],
)
def test_a_mistake_in_the_file_is_named(text, said):
    with pytest.raises(UsageError, match=said) as raised:
        parsed(text)
    assert "hunter2" not in str(raised.value)


def test_other_commands_take_their_own_share_of_a_file():
    text = 'file = "shop.py"\narguments = {page = 2, all = true}\nstate = "a.db"\n'
    options = parsed(text, command="run")
    assert (options.file, options.arguments) == ("shop.py", ["page=2", "all=true"])
    assert parsed(text + 'output = "${UNSET}"', command="status").state == "a.db"


def test_a_host_gets_its_own_terms_and_no_secret_is_kept(site, make_site, cli, state, monkeypatch):
    other = make_site({f"/{n}": page() for n in range(3)} | {"/3": Reply(404)}, address="127.0.0.2")
    by_proxy = site.url("/far", host="far.localhost")
    site.routes = {"/": page(*map(other.url, other.routes), by_proxy), "/far": page()}
    monkeypatch.setenv("SECRET", "hunter2")
    monkeypatch.setenv("SILKLINE_DEALY", "1")
    with HttpProxy("jo:hunter2") as proxy:
        Path("c.toml").write_text(f"""
            scope = "any"
            warc = "warc"
            log_file = "log"
            headers = {{ X-Own = "${{SECRET}}" }}
            [hosts."127.0.0.2"]
            delay = 0.1
            auth = "jo:${{SECRET}}"
            headers = {{ X-Pass = "${{SECRET}}" }}
            [hosts."far.localhost"]
            proxy = "{proxy.url("jo:${SECRET}")}"
        """)
        result = cli.crawl(site.url(), "--config", "c.toml", "--state", state, "-v")
    assert {host for host, _ in proxy.asked} == {"far.localhost"}
    starts = [hit.start for hit in other.hits()]
    assert starts[-1] - starts[0] >= 0.3
    assert {(hit.headers["X-Pass"], hit.headers["X-Own"]) for hit in other.hits()} == {
        ("hunter2", None)
    }
    assert all(hit.headers["Authorization"] for hit in other.hits())
    assert not any(hit.headers["Authorization"] or hit.headers["X-Pass"] for hit in site.hits())
    assert f"404 GET {other.url('/3')} 0 bytes" in result.stderr
    assert "did you mean SILKLINE_DELAY?" in result.stderr
    kept = [path.read_bytes() for path in [Path("log"), *Path().glob(".silkline/*")]]
    kept += [gzip.decompress(path.read_bytes()) for path in Path("warc").iterdir()]
    assert b"hunter2" not in b"".join(kept) + result.stderr.encode()


def test_a_log_file_has_all_that_a_quiet_fleet_does(site, silkline):
    site.routes = {"/": page("/a"), "/a": page()}
    options = site.url(), "-q", "-v", "--log-file", "log", "--again"
    assert silkline.crawl(*options, "--workers", 2).stderr == ""
    text = Path("log").read_text()
    assert f" DEBUG 200 GET {site.url('/a')} " in text
    assert " INFO Finished in " in text
    silkline.crawl(*options, "--log-format", "json", "-o", "no/such.csv", exits=2)
    assert "no folder" in json.loads(Path("log").read_text().removeprefix(text))["message"]
