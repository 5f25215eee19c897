"""Write docs/options.md from the declarations in cli/parser.py and settings.py."""

import re
from argparse import Action, ArgumentParser
from collections.abc import Iterable
from pathlib import Path

from silkline.cli.parser import build
from silkline.options.settings import GROUPS, OPTIONS

PAGE = Path(__file__).parents[1] / "docs" / "options.md"

_OPENING = """\
# Options

<!-- Written by scripts/write_options.py. Change cli/parser.py or settings.py, and run it. -->

Every command and option, as `silkline COMMAND --help` gives them. [Crawling](crawling.md) explains
runs, health and exit statuses."""

_SETTINGS = """\
## Settings

`crawl`, `fetch`, `check` and `run` take all of these. In Python, each is an argument of `Settings`
and of `crawl()`: `--per-host 4` is `per_host=4`, and `--header` is `headers`. A spider's own
`settings` replace the defaults shown here. So do those of `fetch` and `check`, which imply
`--again` and turn off `--min-items`, `--max-failed` and `--max-shrink`."""


def page() -> str:
    _, commands = build()
    parts = [_OPENING, ", ".join(f"[`{name}`](#{name})" for name in commands) + "."]
    for name, command in commands.items():
        parts += [f"## {name}", *_command(command)]
    parts.append(_SETTINGS)
    settings = [each for each in commands["crawl"]._actions if each.dest in OPTIONS]
    for group in GROUPS:
        members = (each for each in settings if OPTIONS[each.dest].group == group)
        parts += [f"### {group.capitalize()}", _table(members)]
    return "\n\n".join(parts) + "\n"


def _command(command: ArgumentParser) -> list[str]:
    actions = [each for each in command._actions if each.dest != "help"]
    parts = [str(command.description), f"```text\n{command.usage}\n```"]
    if OPTIONS.keys() <= {each.dest for each in actions}:
        own = (each for each in actions if each.dest not in OPTIONS)
        return [*parts, _table(own), "It also takes every [setting](#settings)."]
    return [*parts, _table(actions)]


def _table(actions: Iterable[Action]) -> str:
    return "\n".join(["| Option | Default | Meaning |", "|---|---|---|", *map(_row, actions)])


def _row(action: Action) -> str:
    value = "" if action.nargs == 0 else action.metavar or action.dest.upper()
    spelling = f"{', '.join(action.option_strings)} {value}".strip()
    meaning, _, default = str(action.help).replace("%%", "%").partition(" (default: ")
    meaning = re.sub(r"docs/([\w-]+\.md)", r"[\1](\1)", meaning)
    cells = f"`{spelling}`", default.removesuffix(")"), meaning
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
