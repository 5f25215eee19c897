"""Fills in what the flags leave open, from `SILKLINE_*` and then from `--config FILE`.

Both know an option by its name in the parser, so neither has a list of its own.
"""

import json
import os
import re
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from silkline.errors import UsageError
from silkline.options import messages, values
from silkline.options.settings import OPTIONS

PREFIX = "SILKLINE_"
_OF_ANY_COMMAND = ("state", "name")  # all that is filled in for a command that fetches nothing
_NOT_CONFIGURED = ("help", "config")
_PAIRS = ("arguments", "scrapy_settings", "login_field")  # each is NAME=VALUE, or a table of those
_TRUTHS = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(
    ("0", "false", "no", "off"), False
)
_VARIABLE = re.compile(r"\$(\$?)\{([^}]*)}")
_BEFORE_A_PASSWORD = re.compile(
    r"(?:postgres(?:ql)?|mongodb(?:\+srv)?|rediss?(?:\+sentinel)?|https?|socks\w+)://[^/@]*"
)
_LARGEST = 1 << 20


def fill_in(options: Namespace, command: ArgumentParser, given: Iterable[str]) -> None:
    """`given` names the options that the command line has."""
    actions = {each.dest: each for each in command._actions if each.dest not in _NOT_CONFIGURED}
    known, is_a_crawl = [*actions, "hosts"], options.module == "crawling"
    path = options.config or os.environ.get(f"{PREFIX}CONFIG")
    in_file = _read(path) if path else {}
    if is_a_crawl:
        _refuse_unknown(in_file, actions, f"{path}: {options.command}")
    elif options.command != "shell":
        known = [*_OF_ANY_COMMAND]
    for name in set(known).difference(given):
        variable = PREFIX + name.upper()
        if text := os.environ.get(variable):
            where, value = variable, _from_text(text, name, actions.get(name), variable)
        elif name in in_file:
            where = f"{path}: {name}"
            value = _expanded(in_file[name], where, is_a_url=name != "auth")
        else:
            continue
        try:
            setattr(options, name, _as_option(name, value, actions.get(name)))
        except ValueError as error:
            raise UsageError(f"{where}: {error}") from None


def misspelt_variables(command: ArgumentParser) -> list[str]:
    """A line for each `SILKLINE_*` that is no option's, but is nearly one's."""
    names = {*OPTIONS, *(each.dest for each in command._actions)}
    found = {
        name: name.removeprefix(PREFIX).lower() for name in os.environ if name.startswith(PREFIX)
    }
    hints = {
        name: messages.nearest(own, names, 0.8) for name, own in found.items() if own not in names
    }
    return [
        f"{name} is not read; did you mean {PREFIX}{hint.upper()}?"
        for name, hint in hints.items()
        if hint
    ]


def _read(path: str) -> dict[str, Any]:
    import tomllib

    from w3lib.encoding import html_to_unicode

    try:
        with values.home_path(path).open("rb") as file:
            data = file.read(_LARGEST + 1)
        if len(data) > _LARGEST:
            raise ValueError("it is larger than 1 MB")
        found = tomllib.loads(html_to_unicode(None, data)[1])
    except (OSError, ValueError, RecursionError) as error:
        why = error.strerror if isinstance(error, OSError) else str(error)
        if "scape" in str(why) or "hex value" in str(why):
            why = f"{why}; text with a backslash goes in single quotes"
        elif "Invalid value" in str(why):
            why = f"{why}; text goes in quotes, and true and false in lower case"
        raise UsageError(f"cannot read {Path(path)} as TOML: {why}") from None
    return {name.replace("-", "_"): value for name, value in found.items()}


def _refuse_unknown(in_file: Mapping[str, Any], actions: Mapping[str, Action], where: str) -> None:
    by_flag = {
        flag.lstrip("-"): name for name, each in actions.items() for flag in each.option_strings
    }
    for name in in_file.keys() - {*actions, "hosts"}:
        right = by_flag.get(name) or messages.nearest(name, [*actions, "hosts"])
        raise UsageError(
            f"{where} has no option {name!r}" + (f"; did you mean {right!r}?" if right else "")
        )


def _from_text(text: str, name: str, action: Action | None, variable: str) -> Any:
    """Several values are on lines of their own, or are written as in TOML."""
    if action and not _takes_several(action):
        return text
    if not re.match(r"""\s*(\[\s*["'\]]|\{)""", text):
        return text.splitlines()
    import tomllib

    try:
        return tomllib.loads(f"{name} = {text}")[name]
    except tomllib.TOMLDecodeError:
        raise UsageError(f"{variable} is not a TOML array or table") from None


def _takes_several(action: Action) -> bool:
    return action.nargs == "*" or type(action).__name__ == "_AppendAction"


def _expanded(value: Any, where: str, is_a_url: bool) -> Any:
    """`$${` is a `${` of its own. Where a URL has its user and password, a value is escaped."""
    if isinstance(value, dict):
        return {k: _expanded(v, where, is_a_url and k != "auth") for k, v in value.items()}
    if isinstance(value, list):
        return [_expanded(each, where, is_a_url) for each in value]
    if not isinstance(value, str):
        return value

    def filled(found: re.Match[str]) -> str:
        if found[1]:
            return found[0][1:]
        if not (text := os.environ.get(found[2])):
            raise UsageError(
                f"{where} needs the environment variable {found[2]}, which is empty or not set"
            )
        is_before_host = re.match(r"[^/]*@", value[found.end() :])
        is_credential = is_before_host and _BEFORE_A_PASSWORD.fullmatch(value[: found.start()])
        is_in_query = re.search(r"://.*[?&]\w*password=$", value[: found.start()])
        return quote(text, safe="") if is_a_url and (is_credential or is_in_query) else text

    return _VARIABLE.sub(filled, value)


def _as_option(name: str, value: Any, action: Action | None) -> Any:
    """As the parser would have left it. Raises ValueError."""
    if action and action.nargs == 0:
        if (truth := _TRUTHS.get(str(value).strip().lower())) is None:
            raise ValueError("expected true or false")
        return truth
    if name in OPTIONS:
        OPTIONS[name].read(value)  # here, so that the message says where it is from
        return value
    assert action
    if name in _PAIRS and isinstance(value, dict):
        return [f"{key}={_as_typed(each)}" for key, each in value.items()]
    texts = values.several(value)
    if isinstance(value, dict) or any(isinstance(each, dict | list) for each in texts):
        raise ValueError("expected text, not a table")
    if _takes_several(action):
        return [*map(str, texts)]
    text = ",".join(map(str, texts))
    if action.choices:
        return values.choice(*action.choices)(text)
    return values.number(int, 0)(text) if action.type is int else text


def _as_typed(value: Any) -> str:
    """Arguments are text, so a value of TOML's is given as a person would type it."""
    if isinstance(value, list):
        return ",".join(map(_as_typed, value))
    return json.dumps(value, default=str) if isinstance(value, bool | dict) else str(value)
