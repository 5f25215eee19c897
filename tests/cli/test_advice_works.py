"""A command that is refused says what to do instead, and doing that succeeds."""

import re
import shlex
import tomllib
import zipfile
from base64 import b64encode
from pathlib import Path

import pytest

from support.command import OUTPUT, QUICK, json_lines
from support.site import Reply, hub, page
from support.waiting import wait_until

PAGES = ["/", "/1", "/2"]
SHOP = """
    start_urls = [SITE + "/"]
    def parse(self, response):
        yield {"url": response.url}
"""


@pytest.fixture(autouse=True)
def _three_pages(site):
    site.routes = hub(3, text="kettle")


def quoted_command(said):
    return re.search(r"`(silkline [^`]+)`", said)[1]


@pytest.mark.parametrize(
    ("line", "wrong", "shown"),
    [
        ("crawll URL --delay 0", "crawll", '"title"'),
        ("crawl URL --dealy 0", "--dealy", '"title"'),
        ("crawl URL --delay 0 --fields url,titel", "titel", '"title"'),
        ("fetch URL --fields url,final-url", "final-url", '"final_url"'),
        ("crawl URL --delay 0 --fail-if faild>0", "faild", '"title"'),
    ],
)
def test_what_was_meant_can_replace_what_was_typed(cli, site, line, wrong, shown):
    line = line.replace("URL", site.url())
    meant = re.search(r"did you mean '(.+?)'\?", cli.refusal(*line.split()))[1]
    assert shown in cli.run(*line.replace(wrong, meant).split()).stdout


# A command, its advice, and the words that take the place of others when that is followed.
MENDED = [
    ("crawl", "give a URL to start from", "crawl", "crawl URL"),
    ("crawl", "or --seeds FILE", "crawl", "crawl --seeds urls.txt"),
    ("crawl urls.txt", "--seeds a list of URLs", "urls.txt", "--seeds urls.txt"),
    ("crawl URL more.csv", "-o names an output", "more.csv", "-o more.csv"),
    ("crawl URL --scope site", "one of host, domain, prefix, any", "site", "prefix"),
    ("crawl URL --fields url,zzz", "it has url, ", "zzz", "headings"),
    ("crawl URL --max-size big", "such as 500kB", "big", "500kB"),
    ("crawl URL --max-size big", "or 32MB", "big", "32MB"),
    ("crawl URL --per-host 0", "a whole number, 1 or more", "--per-host 0", "--per-host 1"),
    ("crawl URL --max-failed 101", "from 0 to 100", "101", "100"),
    ("crawl URL -H Accept", "expected 'Name: value'", "Accept", "'Name: value'"),
    ("crawl URL --auth ann", "expected USER:PASSWORD", "ann", "USER:PASSWORD"),
    ("crawl URL --name a/b", "letters, digits, '.', '-' and '_'", "a/b", "a1.b-c_d"),
    ("crawl URL --fail-if failed", "'COUNTER > N'", "failed", "'failed > 0'"),
    ("crawl URL --fail-if items", "'COUNTER < N' or N%", "items", "'items < 50%'"),
    ("crawl URL --state ftp://x", "--state takes a file", "ftp://x", "x.db"),
    ("crawl URL --state a.sqlite -o a.sqlite", "a file of its own", "-o a.", "-o b."),
    ("crawl URL -o urls.csv", "choose another name", "urls.csv", "more.csv"),
]


@pytest.mark.parametrize(("line", "advice", "old", "new"), MENDED, ids=[row[1] for row in MENDED])
def test_a_command_runs_once_it_is_mended_as_told(cli, site, line, advice, old, new):
    def words(text):
        return *shlex.split(text.replace("URL", site.url())), "-o", OUTPUT, *QUICK

    for name in "urls.txt", "urls.csv":
        Path(name).write_text(site.url())
    assert advice in cli.refusal(*words(line))
    cli.run(*words(line.replace(old, new)))
    assert cli.paths() == PAGES


@pytest.mark.parametrize("line", ["nonsense", "crawl --nonsense", "search"])
def test_the_help_that_is_pointed_to_is_there(cli, line):
    command = re.search(r"\(see (.+) --help\)", cli.refusal(*line.split()))[1]
    assert cli.type(f"{command} --help").stdout.startswith(f"usage: {command} ")


@pytest.mark.parametrize(
    ("line", "pages"),
    [("URL --delay 0", 3), ("shop.py", 1), ("URL --depth 0 -H 'A: b c'", 1)],
)
def test_the_command_that_was_left_out_is_offered(cli, site, spider, line, pages):
    spider(SHOP)
    first, *rest = shlex.split(line.replace("URL", site.url()))
    offered = quoted_command(cli.refusal(first, *rest))
    assert len(json_lines(cli.type(f"{offered} {shlex.join(rest)}").stdout)) == pages


def test_the_offered_command_is_quoted_for_a_shell(cli, site):
    site.routes["/?a=1&b=2"] = page()
    offered = quoted_command(cli.refusal(site.url("/?a=1&b=2")))
    assert "&" not in list(shlex.shlex(offered, posix=True, punctuation_chars=True))
    assert cli.type(offered).stdout.count("/?a=1&b=2") == 1


def test_a_list_of_urls_in_place_of_a_command_is_offered_as_seeds(cli, site):
    Path("urls.txt").write_text(site.url("/1"))
    assert site.url("/1") in cli.type(quoted_command(cli.refusal("urls.txt"))).stdout


def test_an_output_in_place_of_a_command_is_not_offered_as_a_url(cli):
    assert "did you mean" not in cli.refusal("pages.jsonl")


@pytest.mark.parametrize("wrong", ["pages.doc", "ftp://pages"])
def test_every_kind_of_file_that_is_offered_can_be_written(cli, site, wrong):
    endings = re.findall(r" (\.[\w.]+),", cli.refusal("crawl", site.url(), "-o", wrong))
    cli.run("crawl", site.url(), *QUICK, *(f"--output=pages{each}" for each in endings))
    assert len(endings) == len([path for path in Path().glob("pages.*") if path.stat().st_size]) > 5


def test_a_status_counted_as_told_sets_off_its_rule(cli, site):
    site.routes["/1"] = Reply(500)
    command = site.url(), "--retries", 0, "--max-failed", 100, "--fail-if"
    counter = re.search(r"as '(.+)'", cli.crawl(*command, "status/5xx > 0", exits=2).stderr)[1]
    assert f"{counter} is 1 " in cli.crawl(*command, f"{counter} > 0", exits=1).stderr


def test_the_counters_on_the_page_that_is_named_are_taken(cli, site, pytestconfig):
    said = cli.crawl(site.url(), "--fail-if", "zzz > 0", exits=2).stderr
    text = (pytestconfig.rootpath / re.search(r"(\S+) lists them", said)[1]).read_text()
    counters = re.findall(r"^\| `([a-z_/]+)` \|", text, re.MULTILINE)
    assert len(counters) > 20
    rules = (f"--fail-if={name} < 0" for name in counters)
    cli.crawl(site.url(), "--changes=changes.jsonl", *rules)


def test_auth_that_names_its_origin_goes_only_there(cli, site, make_site):
    other = make_site(hub(1))
    command = site.url(), other.url(), "--auth"
    assert "https://USER:PASSWORD@HOST" in cli.crawl(*command, "ann:pw", exits=2).stderr
    cli.crawl(*command, site.url("").replace("://", "://ann:pw@"))
    assert site.hits("/")[0].headers["Authorization"] == f"Basic {b64encode(b'ann:pw').decode()}"
    assert other.hits("/")[0].headers["Authorization"] is None


def test_a_seed_key_is_read_once_it_has_what_it_needs(cli, site, server):
    command = "--seed-key", "todo", "--allow-private", "--max-idle", 0.3
    said = cli.crawl(site.url("/1"), *command, exits=2).stderr
    assert "needs --wait and --state redis://" in said
    server.client.rpush("todo", site.url("/2"))
    cli.crawl(site.url("/1"), *command, "--wait", "--state", server.url)
    assert cli.paths() == ["/1", "/2"]


def test_seeds_are_read_once_they_are_unpacked(cli, site):
    with zipfile.ZipFile("seeds.zip", "w") as archive:
        archive.writestr("seeds.csv", f"name,url\nhome,{site.url()}\n")
    assert "as CSV, and unpack an archive" in cli.refusal("crawl", "--seeds", "seeds.zip")
    with zipfile.ZipFile("seeds.zip") as archive:
        cli.crawl("--seeds", archive.extract("seeds.csv"))
    assert cli.paths() == PAGES


def test_a_seed_with_a_comma_is_read_once_it_is_quoted(cli, site):
    site.routes["/?a=1,2"] = page()
    Path("seeds.csv").write_text(f"name,url\nhome,{site.url('/?a=1,2')}\n")
    assert "quote a URL that holds ','" in cli.refusal("crawl", "--seeds", "seeds.csv")
    Path("seeds.csv").write_text(f'name,url\nhome,"{site.url("/?a=1,2")}"\n')
    cli.crawl("--seeds", "seeds.csv")
    assert cli.paths() == ["/?a=1,2"]


@pytest.mark.parametrize("way_out", ["--state other.db --overwrite", "--fresh"])
def test_each_way_past_a_different_crawl_in_a_file_works(cli, site, way_out):
    cli.crawl(site.url(), "--state", "shop.db", "--depth", 0)
    said = cli.crawl(site.url(), "--state", "shop.db", exits=2).stderr
    assert way_out.split()[0] in said
    cli.crawl(site.url(), "--state", "shop.db", *way_out.split())
    assert cli.paths() == PAGES


@pytest.mark.parametrize("way_out", ["--name other", "--state other.db", "--fresh"])
@pytest.mark.parametrize("in_redis", [False, True], ids=["sqlite", "redis"])
def test_each_way_past_a_different_crawl_of_that_name_works(cli, site, request, in_redis, way_out):
    state = ("--state", request.getfixturevalue("server").url) if in_redis else ()
    command = "crawl", site.url(), *QUICK, *state, "--name", "shop"
    cli.run(*command, "--depth", 0)
    assert way_out.split()[0] in cli.refusal(*command)
    assert len(json_lines(cli.run(*command, *way_out.split()).stdout)) == 3


def test_retry_failed_finds_its_crawl_with_the_terms_of_the_first_command(cli, site):
    site.routes["/1"] = Reply(404)
    cli.crawl(site.url(), "--depth", 1)
    site.routes["/1"] = page()
    assert "the same seeds, scope, depth" in cli.crawl(site.url(), "--retry-failed", exits=2).stderr
    cli.crawl(site.url(), "--retry-failed", "--depth", 1)
    assert cli.paths() == PAGES


def test_a_check_is_run_again_in_place_of_a_retry(cli, site, state):
    site.routes["/1"] = Reply(404)
    command = "check", site.url(), "-o", OUTPUT, *QUICK, "--state", state
    cli.run(*command, exits=1)
    site.routes["/1"] = page()
    assert "run it again instead" in cli.refusal("retry", "--state", state)
    assert "takes no --retry-failed" in cli.refusal(*command, "--retry-failed")
    cli.run(*command)
    assert cli.items() == []


def test_a_crawl_that_is_kept_elsewhere_is_found_with_state(cli, site):
    cli.crawl(site.url(), "--state", "shop.db")
    assert "--state says where one is" in cli.refusal("status")
    assert cli.status("--state", "shop.db")["items"] == 3


@pytest.mark.parametrize("asked", [[], ["--name", "sh"], ["--name", "none"]], ids=str)
@pytest.mark.parametrize("in_redis", [False, True], ids=["sqlite", "redis"])
def test_each_name_that_is_offered_leads_to_its_crawl(cli, site, request, in_redis, asked):
    state = ("--state", request.getfixturevalue("server").url) if in_redis else ()
    for depth, name in enumerate(["shop", "shop-2"]):
        cli.run("crawl", site.url(), *QUICK, *state, "--name", name, "--depth", depth)
    offered = re.findall(r"--name (\S+)", cli.refusal("status", *state, *asked))
    found = {name: cli.status(*state, "--name", name)["items"] for name in offered}
    assert found == {"shop": 1, "shop-2": 3}


@pytest.mark.parametrize("seeds", ["URL", "--seeds urls.txt"])
def test_added_seeds_are_taken_up_by_the_crawls_own_command(cli, site, state, seeds):
    cli.crawl(site.url("/1"), "--state", state)
    Path("urls.txt").write_text(site.url("/2"))
    assert "give a URL to add, or --seeds FILE" in cli.refusal("add", "--state", state)
    added = cli.run("add", "--state", state, *seeds.replace("URL", site.url("/2")).split())
    assert "without --fresh, takes them up" in added.stderr
    cli.crawl(site.url("/1"), "--state", state)
    assert cli.paths() == ["/1", "/2"]


def test_a_pace_is_set_and_a_crawl_resumed_as_told(cli, site, state):
    command = site.url(host="shop.localhost"), "--state", state
    cli.crawl(*command, "--max-pages", 1)
    said = cli.refusal("pace", "shpo.localhost", 0, "--state", state)
    host = re.search(r"did you mean '(.+)'\?", said)[1]
    assert "in seconds, or `default`" in cli.refusal("pace", host, "slow", "--state", state)
    assert "every 0.01 s" in cli.run("pace", host, 0.01, "--state", state).stderr
    assert "own pace" in cli.run("pace", host, "default", "--state", state).stderr
    assert "without --fresh, goes on" in cli.run("resume", "--state", state).stderr
    cli.crawl(*command)
    assert cli.paths() == PAGES


def test_an_export_goes_to_another_name(cli, site):
    cli.crawl(site.url())
    assert "choose another name" in cli.refusal("export", "-o", OUTPUT)
    cli.run("export", "-o", "other.jsonl")
    assert cli.paths("other.jsonl") == PAGES


@pytest.mark.parametrize("searched", ["missing.sqlite", OUTPUT, ".silkline/shop.db"])
def test_the_command_that_search_names_writes_a_file_to_search(cli, site, searched):
    cli.crawl(site.url(), "--name", "shop")
    offered = quoted_command(cli.refusal("search", searched, "kettle"))
    cli.type(offered.replace("URL", site.url("/1")))
    assert site.url("/1") in cli.run("search", "FILE.sqlite", "kettle").stdout


@pytest.mark.parametrize("command", ["crawl --fields url", "fetch"])
def test_the_fields_that_search_names_give_it_text(cli, site, command):
    command = *command.split(), site.url("/1"), "-o", "pages.sqlite", *QUICK
    cli.run(*command)
    flags = cli.refusal("search", "pages.sqlite", "kettle").partition("as from ")[2]
    cli.run(*command, *flags.split())
    assert site.url("/1") in cli.run("search", "pages.sqlite", "kettle").stdout


@pytest.mark.parametrize(
    ("package", "options"), [("pyarrow", "-o pages.parquet"), ("redis", "--state SERVER")]
)
def test_the_extra_that_is_named_brings_what_is_missing(
    cli, silkline, site, server, pytestconfig, package, options
):
    command = site.url(), *options.replace("SERVER", server.url).split()
    absent = Path(f"{package}.py")  # `python -m` looks in this folder first
    absent.write_text(f"raise ModuleNotFoundError(name={package!r})")
    extra = re.search(r"pip install '\.\[(\w+)\]'", silkline.crawl(*command, exits=2).stderr)[1]
    project = tomllib.loads((pytestconfig.rootpath / "pyproject.toml").read_text())["project"]
    assert any(each.startswith(package) for each in project["optional-dependencies"][extra])
    absent.unlink()
    cli.crawl(*command)
    assert cli.paths() == PAGES


def test_the_shop_is_left_up_on_another_port(cli, silkline, site):
    assert "try another --port" in cli.refusal("demo", "--serve", "--port", site.port)
    printed = Path("printed")
    with printed.open("w") as stdout:
        silkline.start("demo", "--serve", "--port", 0, stdout=stdout)
    wait_until(lambda: "\n" in printed.read_text(), "the shop's address")
    url = re.search(r"http://\S+", printed.read_text())[0]
    assert '"status":200' in cli.run("fetch", url).stdout
