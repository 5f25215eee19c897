"""Write the generated pages of docs/reference from the declarations and docstrings in src."""

import ast
import inspect
import re
import textwrap
from argparse import Action, ArgumentParser
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args

import silkline
import silkline.scrapy
import silkline.testing
from silkline.cli.parser import build
from silkline.options.settings import GROUPS, OPTIONS
from silkline.options.steps import Step
from silkline.rules.counters import MEANINGS

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
_WITH_FLAGS = sum(option.has_flag for option in OPTIONS.values())
_NOTICE = "<!-- Written by scripts/write_reference.py. Change the source, and run it. -->"

_SETTINGS = """\
`crawl`, `fetch`, `check` and `run` take all of these. In Python, each is an argument of `Settings`
and of `crawl()`: `--per-host 4` is `per_host=4`, and `--header` is `headers`. Those are also
their names in a [configuration file](configuration.md), which has `hosts` besides. A spider's own
`settings` replace the defaults shown here. So do those of `fetch` and `check`, which imply
`--again` and turn off `--min-items`, `--max-failed` and `--max-shrink`."""

_COUNTERS = """\
`silkline status --json` and `report.counters` show them, and [`--fail-if`](failures.md#health)
judges them. One that a run never touched is 0.
`KIND` is a [kind of failure or skip](failures.md)."""

# In the order that they are shown.
_API: dict[Any, str] = {
    silkline: """
        crawl acrawl stream Settings Report Spider Request Response Download Failure Retry Blocked
        Skip Stop LoggedOut Wait Click Fill Press Scroll Script Screenshot Site Check Fetch Output
        search Hit SilklineError UsageError StoreError OutputError
    """,
    silkline.testing: "run_callback make_response Result",
    silkline.scrapy: "adapt Adapter",
}
# Few spiders need these members of `Spider`, so they are listed after the rest.
_RARE = """
    always_publish builder_for can_retry_failed counts_every_attempt definition excuse_for gist_of
    gives_failure_items gives_outlines has_hooks keeps_unread_files member_name merge_redirects
    name_in_redis needs_login_steps needs_visible_text obeys_noindex on_attempt one_item_per_url
    prepare_for_folder requests_from_seed seeds_known_beforehand settings_at skips_with_items
    tries_every_link vet_settings
""".split()  # noqa: SIM905
_ABOUT_THE_RARE = "The built-in spiders and the Scrapy adapter use the rest. Few others need them."


def pages() -> dict[Path, str]:
    parts = {
        "options.md": ["# Options", _NOTICE, *_options()],
        "counters.md": ["# Counters", _NOTICE, _COUNTERS, _counters()],
        "python.md": ["# Python API", _NOTICE, *_python()],
    }
    return {FOLDER / name: "\n\n".join(each) + "\n" for name, each in parts.items()}


def _options() -> Iterator[str]:
    _, commands = build()
    own = {name: _own_options(command) for name, command in commands.items()}
    uses = Counter(_row(each) for actions in own.values() for each in actions)
    yield ", ".join(f"[`{name}`](#{name})" for name in commands) + "."
    for name, command in commands.items():
        yield from (f"## {name}", f"`{command.usage}`", str(command.description))
        if rows := [row for row in map(_row, own[name]) if uses[row] == 1]:
            yield _table(rows)
        shared = [each for each in own[name] if uses[_row(each)] > 1 and each.option_strings]
        settings = [a for a in command._actions if a.dest in OPTIONS and a not in own[name]]
        also = [f"[shared](#shared-options) {_flags(shared)}"] if shared else []
        if settings:
            some = f"the [settings](#settings) {_flags(settings)}"
            also.append("every [setting](#settings)" if len(settings) == _WITH_FLAGS else some)
        if also:
            yield f"Also {', and '.join(also)}."
    yield from ("## Shared options", _table(row for row, count in uses.items() if count > 1))
    yield from ("## Settings", _SETTINGS)
    settings = [each for each in commands["crawl"]._actions if each.dest in OPTIONS]
    for group in GROUPS:
        members = (each for each in settings if OPTIONS[each.dest].group == group)
        yield from (f"### {group[0].upper()}{group[1:]}", _table(map(_row, members)))


def _own_options(command: ArgumentParser) -> list[Action]:
    """Those that are not settings. A command that reads a crawl has a --state of its own."""
    actions = [each for each in command._actions if each.dest != "help"]
    takes_settings = any(each.dest == "auth" for each in actions)
    return [each for each in actions if not (takes_settings and each.dest in OPTIONS)]


def _flags(actions: list[Action]) -> str:
    return ", ".join(f"`{each.option_strings[0]}`" for each in actions)


def _table(rows: Iterable[str]) -> str:
    return "\n".join(["| Option | Default | Meaning |", "|---|---|---|", *rows])


def _row(action: Action) -> str:
    value = "" if action.nargs == 0 else action.metavar or action.dest.upper()
    spelling = f"{', '.join(action.option_strings)} {value}".strip()
    meaning, _, default = str(action.help).replace("%%", "%").partition(" (default: ")
    meaning = re.sub(r"docs/reference/([\w-]+\.md)", r"[\1](\1)", meaning)
    cells = f"`{spelling}`", default.removesuffix(")"), meaning
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _counters() -> str:
    rows = (f"| `{name}` | {meaning} |" for name, meaning in MEANINGS.items())
    return "\n".join(["| Name | Counts |", "|---|---|", *rows])


def _python() -> Iterator[str]:
    for module, names in _API.items():
        yield f"## {module.__name__}"
        for name in names.split():
            found = getattr(module, name)
            yield f"### {name}"
            is_callable = inspect.isfunction(found) or found in get_args(Step)
            if is_callable or name in ("Request", "Skip", "Site", "Check", "Fetch"):
                call = _call(name, found if is_callable else found.__init__)
                yield f"```text\n{textwrap.fill(call, 100, subsequent_indent='    ')}\n```"
            yield inspect.cleandoc(found.__doc__)
            # The built-in spiders' members are those of `Spider`.
            is_spider = inspect.isclass(found) and silkline.Spider in found.__mro__[1:]
            members = list(_members(found)) if inspect.isclass(found) and not is_spider else []
            rare = [text for each, text in members if found is silkline.Spider and each in _RARE]
            if members:
                yield "\n".join(text for _, text in members if text not in rare)
            if rare:
                yield from (_ABOUT_THE_RARE, "\n".join(rare))


def _call(name: str, function: Any) -> str:
    """Its signature, without `self` or types."""
    parameters = inspect.signature(function).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return f"{'await ' * inspect.iscoroutinefunction(function)}{name}{inspect.Signature(plain)}"


def _members(kind: type) -> Iterator[tuple[str, str]]:
    """The name and line of each public method, and of each attribute with a docstring under it."""
    for each in reversed(kind.__mro__):
        if not each.__module__.startswith("silkline"):
            continue
        body = ast.parse(textwrap.dedent(inspect.getsource(each))).body[0].body
        for node, after in pairwise([*body, None]):
            if isinstance(node, ast.AnnAssign) and isinstance(after, ast.Expr):
                name = ast.unparse(node.target)
                yield name, _bullet(name, ast.literal_eval(after.value))
            elif isinstance(node, ast.FunctionDef) and not node.name.startswith("_"):
                member, text = vars(each)[node.name], ast.get_docstring(node)
                if text:
                    shown = _call(node.name, member) if inspect.isfunction(member) else node.name
                    yield node.name, _bullet(shown, text)


def _bullet(shown: str, text: str) -> str:
    return f"- `{shown}`: {' '.join(text.split())}"


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
