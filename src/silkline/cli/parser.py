"""The commands and their flags. Those of a crawl come from `Settings`."""

import argparse
import re
import shlex
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from typing import Any, NoReturn

from silkline import __version__
from silkline.cli import configuration
from silkline.errors import UsageError
from silkline.options import messages
from silkline.options.settings import BROWSER, DEFAULTS, GROUPS, OPTIONS, REQUESTS, flags

_EXIT = """exit status:
  0  finished and healthy, or stopped at a limit that you set
  1  finished but unhealthy      2  wrong usage      3  stopped with work left

The same command resumes a crawl that was stopped or killed."""

_MOST_WANTED = (
    "-o --depth --max-pages --scope --include --exclude --sitemap --fields --render --delay"
    " --incremental --again"
)
_FILE = re.compile(r"[^/:]+\.(jsonl|ndjson|json|gz|csv|tsv|txt|parquet|sqlite3?)", re.IGNORECASE)


class _Parser(argparse.ArgumentParser):
    """Raises `UsageError` in place of exiting, and takes no abbreviated flags."""

    def __init__(self, **options: Any) -> None:
        super().__init__(
            allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **options
        )

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser, commands = build()
    if arguments and arguments[0] == "help":
        arguments = [*arguments[1:2], "--help"]
    if not arguments:
        parser.print_help()
        parser.exit(2)
    name = arguments[0]
    if name not in commands:
        if name.startswith("-"):
            parser.parse_args(arguments)
        hint = _command_for(name) or messages.suggestion(name, commands)
        parser.error(f"there is no command {name!r}{hint}")
    command = commands[name]
    if name == "search":
        arguments = _as_query(arguments, command)
    options, unknown = command.parse_known_intermixed_args(arguments[1:])
    if unknown:
        word = next((each for each in unknown if each.startswith("-")), unknown[0]).split("=")[0]
        known = [flag for action in command._actions for flag in action.option_strings]
        command.error(f"there is no option {word}{messages.suggestion(word, known)}")
    if hasattr(options, "config"):
        configuration.fill_in(options, command, _given(command, arguments[1:]))
        options.misspelt = configuration.misspelt_variables(command)
    if name == "run" and not options.file:
        command.error("the following arguments are required: SPIDER.py")
    for word in getattr(options, "urls", ()):
        if _FILE.fullmatch(word):
            command.error(f"{word} is not a URL; -o names an output, and --seeds a list of URLs")
    options.typed = list(arguments)
    return options


def _given(command: argparse.ArgumentParser, arguments: Sequence[str]) -> list[str]:
    """The options that the command line has, even if it gives them their defaults."""
    unset = argparse.Namespace(**{each.dest: None for each in command._actions})
    found = vars(command.parse_known_intermixed_args(arguments, unset)[0])
    return [name for name, value in found.items() if value not in (None, [])]


def _command_for(word: str) -> str:
    """The end of a message about a file or a URL that was typed with no command before it."""
    if word.endswith(".py"):
        command = "run"
    elif _FILE.fullmatch(word):
        command = "crawl --seeds" if word.lower().endswith((".txt", ".csv", ".tsv")) else ""
    else:
        command = "crawl" if "." in word or ":" in word else ""
    return command and f"; did you mean `silkline {command} {shlex.quote(word)}`?"


def _as_query(arguments: Sequence[str], command: argparse.ArgumentParser) -> list[str]:
    """A space before a word such as `-excluded` keeps argparse from taking it for an option."""
    known = {flag for action in command._actions for flag in action.option_strings}
    shielded: list[str] = []
    for word in arguments:
        if word == "--" and known and len(shielded) < len(arguments) - 1:
            known = set()
        else:
            is_query = word.startswith("-") and word.partition("=")[0] not in known
            shielded.append(f" {word}" if is_query else word)
    return shielded


@cache
def build() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = _Parser(
        prog="silkline",
        description="A web crawler that loses no page and overloads no host.",
        epilog="Try `silkline demo`, or `silkline crawl https://example.com -o pages.jsonl`.\n"
        "`silkline COMMAND --help` lists a command's options.",
    )
    remark = " (compiled)" if find_spec("silkline.compiled__mypyc") else ""
    parser.add_argument("--version", action="version", version=f"silkline {__version__}{remark}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, module: str, text: str, usage: str) -> argparse.ArgumentParser:
        """It is run by the function of its name, in that module of this package."""
        added = subparsers.add_parser(
            name,
            help=text,
            description=f"{text[0].upper()}{text[1:]}.",
            usage=f"silkline {name} {usage}",
            epilog=_EXIT if module == "crawling" else None,
        )
        added.set_defaults(command=name, module=module)
        return added

    crawl = command(
        "crawl",
        "crawling",
        "follow a site's links, with one item for each page",
        "URL... [-o OUTPUT] [options]",
    )
    _seeds(crawl)
    _scope(crawl)
    _items(
        crawl,
        "the default fields, markdown, chunks, hash, author, published, modified, structured,"
        " links, headings, canonical, headers, redirects, robots, seconds or html"
        " (default: url, status, title, description, language, depth, fetched_at, text)",
        "html",
    )
    crawl.add_argument(
        "--unique",
        action="store_true",
        help="give one item for each distinct main text, preferring its canonical URL",
    )
    _login(crawl)
    _crawling(crawl)
    _show_first(crawl, _MOST_WANTED)

    fetch = command(
        "fetch",
        "crawling",
        "ask for a list of URLs, with a status or an error for each",
        "URL... [--seeds FILE] [-o OUTPUT] [options]",
    )
    _seeds(fetch)
    _items(
        fetch,
        "error, final_url, content_type or any field of crawl (default: url, status, error)",
        "html,text",
    )
    _login(fetch)
    _crawling(fetch)

    check = command(
        "check",
        "crawling",
        "find a site's broken links, each with every page that links to it",
        "URL... [--external] [--assets] [--fragments] [-o OUTPUT] [options]",
    )
    _seeds(check)
    _scope(check)
    for flag, text in (
        ("--external", "try outside links too, without following them"),
        ("--assets", "try images, scripts, styles and media too, without downloading them"),
        ("--fragments", "find links to anchors that do not exist"),
    ):
        check.add_argument(flag, action="store_true", help=text)
    _login(check)
    _crawling(check)

    run = command(
        "run",
        "crawling",
        "run a spider, silkline's or Scrapy's",
        "SPIDER.py [-a NAME=VALUE] [-o OUTPUT] [options]",
    )
    run.add_argument(
        "file",
        nargs="?",
        metavar="SPIDER.py",
        help="a file with a spider, or a name in a Scrapy project",
    )
    run.add_argument(
        "-a",
        dest="arguments",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an argument for the spider; repeatable",
    )
    run.add_argument(
        "-s",
        dest="scrapy_settings",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a setting for a Scrapy spider; repeatable",
    )
    run.add_argument("--spider", metavar="NAME", help="which one, if the file defines several")
    _crawling(run)

    shell = command("shell", "shell", "try selectors on a page", "URL [-c CODE] [options]")
    shell.add_argument("url", metavar="URL", help="the page, or a saved file")
    shell.add_argument(
        "-c", dest="code", metavar="CODE", help="print an expression's value and exit"
    )
    _settings(shell, [name for name in OPTIONS if OPTIONS[name].group == REQUESTS])
    _settings(
        shell, [name for name in OPTIONS if OPTIONS[name].group == BROWSER and name != "tabs"]
    )
    _settings(shell, ["ignore_robots", "timeout", "retries"])
    _config(shell)

    status = command("status", "reading", "show how a crawl stands, live or ended", "[options]")
    _which_crawl(status)
    status.add_argument("--json", action="store_true", help="print one JSON object")

    failures = command("failures", "reading", "list the requests that failed, and why", "[options]")
    _which_crawl(failures)
    failures.add_argument(
        "--skipped", action="store_true", help="list what was left out on purpose"
    )
    failures.add_argument("--json", action="store_true", help="print a line of JSON for each")

    export = command("export", "reading", "write a crawl's items again", "-o OUTPUT [options]")
    _output(export)
    export.add_argument("--overwrite", action="store_true", help="replace a file that exists")
    _which_crawl(export)

    search = command("search", "searching", "query a .sqlite output", "FILE QUERY [options]")
    search.add_argument("file", metavar="FILE", help="as written by -o FILE.sqlite")
    search.add_argument("query", metavar="QUERY", nargs="+", help='words, "a phrase" or -excluded')
    search.add_argument(
        "--limit", type=int, default=10, metavar="N", help="most hits to show (default: 10)"
    )
    search.add_argument("--json", action="store_true", help="print a line of JSON for each hit")

    add = command("add", "adding", "give a crawl more seeds", "URL... [--seeds FILE] [options]")
    _seeds(add)
    _which_crawl(add)

    dashboard = command(
        "dashboard", "steering", "watch and steer a crawl in a browser", "[options]"
    )
    _which_crawl(dashboard)
    dashboard.add_argument(
        "--port", type=int, default=8090, metavar="N", help="the port to listen on (default: 8090)"
    )
    dashboard.add_argument(
        "--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)"
    )
    dashboard.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="another name that it is reached by, as behind a proxy; repeatable",
    )
    _which_crawl(command("pause", "steering", "have every worker of a crawl wait", "[options]"))
    _which_crawl(command("resume", "steering", "lift a pause", "[options]"))
    pace = command("pace", "steering", "change a host's pace in a crawl", "HOST DELAY [options]")
    pace.add_argument("host", metavar="HOST", help="a host name, as `silkline status` shows it")
    pace.add_argument("delay", metavar="DELAY", help="seconds between requests, or `default`")
    _which_crawl(pace)
    _which_crawl(command("retry", "steering", "queue a crawl's failures again", "[options]"))

    demo = command("demo", "demo", "crawl a practice shop on this machine", "[--serve] [--port N]")
    demo.add_argument("--serve", action="store_true", help="leave the shop up until Ctrl-C")
    demo.add_argument(
        "--port",
        type=int,
        metavar="N",
        help="the shop's port (default: 8000 with --serve, else a free one)",
    )
    return parser, dict(subparsers.choices)


def _show_first(parser: argparse.ArgumentParser, wanted: str) -> None:
    """Move some flags to the top of the help. argparse has no public way to."""
    actions = [parser._option_string_actions[flag] for flag in wanted.split()]
    for group in parser._action_groups:
        group._group_actions[:] = [each for each in group._group_actions if each not in actions]
    parser.add_argument_group("most used")._group_actions += actions
    parser._action_groups.insert(1, parser._action_groups.pop())
    parser._optionals.title = "more options"


def _seeds(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("urls", nargs="*", metavar="URL", help="where to start")
    parser.add_argument(
        "--seeds",
        action="append",
        default=[],
        metavar="FILE",
        help="a text or CSV file of more URLs; - is standard input; repeatable",
    )


def _scope(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--sitemap", action="store_true", help="also start from the pages in the seeds' sitemaps"
    )
    parser.add_argument(
        "--scope",
        default="host",
        metavar="host|domain|prefix|any",
        help="how far from the seeds links may lead (default: host)",
    )
    for flag, text in ("--include", "follow only"), ("--exclude", "do not follow"):
        text += " URLs that match a regular expression; repeatable"  # noqa: PLW2901
        parser.add_argument(flag, action="append", default=[], metavar="RE", help=text)


def _login(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--login", metavar="URL", help="fill in this page's form first, and again if logged out"
    )
    parser.add_argument(
        "--login-field",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a field of that form, such as the password; repeatable",
    )


def _items(parser: argparse.ArgumentParser, fields: str, types: str) -> None:
    parser.add_argument("--fields", metavar="A,B", help=f"what each item holds: {fields}")
    parser.add_argument(
        "--types",
        metavar="html,pdf,text",
        help=f"which documents are read; text covers Markdown files (default: {types})",
    )
    parser.add_argument(
        "--content",
        default="main",
        metavar="main|all|CSS",
        help="what a page's text and Markdown are of: its main content, all that is visible, or"
        " what a selector finds (default: main)",
    )
    parser.add_argument(
        "--drop",
        action="append",
        default=[],
        metavar="CSS",
        help="leave out of the content what a selector finds; repeatable",
    )
    parser.add_argument(
        "--plain-links", action="store_true", help="leave the targets of links out of Markdown"
    )
    parser.add_argument(
        "--chunk-size",
        type=int,
        default=2000,
        metavar="N",
        help="most characters in one of a page's chunks (default: 2000)",
    )


def _output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        help="a .jsonl, .jsonl.gz, .json, .csv, .parquet or .sqlite file, DIR/ for Markdown files,"
        " postgresql://HOST/DB?table=NAME, s3://BUCKET/FILE,"
        " mongodb://HOST/DB?collection=NAME or redis://HOST?key=KEY; repeatable"
        " (default: JSON Lines on standard output)",
    )


def _config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config", metavar="FILE", help="take options from a TOML file; flags and SILKLINE_* win"
    )


def _crawling(parser: argparse.ArgumentParser) -> None:
    _output(parser)
    _config(parser)
    parser.add_argument("-v", "--verbose", action="store_true", help="log a line for each request")
    parser.add_argument(
        "--log-file", metavar="FILE", help="also append every message and the summary to this file"
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="say nothing of a good crawl")
    parser.add_argument(
        "--log-format",
        choices=("text", "json"),
        default="text",
        metavar="text|json",
        help="how messages and the summary are written to standard error (default: text)",
    )
    for group in GROUPS:
        names = [name for name in OPTIONS if OPTIONS[name].group == group]
        _settings(parser.add_argument_group(group), names)


def _settings(parser: argparse._ActionsContainer, names: list[str]) -> None:
    for name in filter(lambda name: OPTIONS[name].has_flag, names):
        option = OPTIONS[name]
        default = shown_default(name)
        text = option.help + "; repeatable" * option.repeatable
        text += f" (default: {default})" if default else ""
        kind: dict[str, Any] = {"action": "store_true"}
        if option.metavar:
            kind = {"action": "append" if option.repeatable else "store", "metavar": option.metavar}
        parser.add_argument(
            *flags(name), dest=name, default=None, help=text.replace("%", "%%"), **kind
        )


def shown_default(name: str) -> str:
    value = getattr(DEFAULTS, name)
    if name.endswith("_size"):
        return f"{value >> 20}MB"
    if isinstance(value, frozenset):
        return ",".join(map(str, sorted(value)))
    return f"{value:g}" if type(value) in (int, float) else ""


def _which_crawl(parser: argparse.ArgumentParser) -> None:
    _config(parser)
    parser.add_argument(
        "--state", metavar="FILE|redis://…", help="where the crawl is kept, if not in .silkline/"
    )
    parser.add_argument(
        "--name", help="which crawl, where there are several: its name, or the start of it"
    )


def given_settings(options: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in OPTIONS if (value := getattr(options, name, None)) is not None}
