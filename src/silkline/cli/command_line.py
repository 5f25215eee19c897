"""A command line as it may be kept in a crawl's state: with nothing that could be a secret."""

import re
from collections import deque
from collections.abc import Iterator, Sequence

from silkline.cli.parser import build
from silkline.run.terms import HIDDEN

# Only the values of these are shown, so that a new flag is hidden until someone has thought of it.
_HARMLESS = """
    -o --output --config --seeds --spider --state --name --seed-key --log-format --log-file --shards
    --scope --include --exclude --fields --types --content --drop --chunk-size --login --cookies
    --concurrency --per-host --delay --pace-by --workers --user-agent --contact
    --depth --timeout --callback-timeout --retries --backoff --retry-status --accept-status
    --patience --max-wait --max-crawl-delay --max-pages --max-time --max-size --max-links
    --max-url-length --max-repeats --max-calendar --max-combinations --max-barren --max-chain
    --max-idle --warc --warc-size --cache --files --ca-file --insecure
    --render --wait-for --tabs --max-calls --skip-calls --browser
    --fail-if --required-fields --min-items --max-failed --max-shrink --max-missing
    --max-callback-errors --run-without --max-age --changes --key --ignore-changes
"""
_SHOWN = frozenset(_HARMLESS.split())
_ONLY_ONCE = ("--fresh", "--again", "--retry-failed")  # the command that goes on does without them


def to_go_on(arguments: Sequence[str]) -> list[str]:
    """The words that take a crawl further, from `arguments` that the parser has accepted."""
    name, *rest = arguments
    actions = build()[1][name]._actions
    takes_value = {flag: each.nargs != 0 for each in actions for flag in each.option_strings}
    return [name, *_without_secrets(deque(rest), takes_value)]


def _without_secrets(words: deque[str], takes_value: dict[str, bool]) -> Iterator[str]:
    while words:
        word = words.popleft()
        if word == "--":
            yield from (word, *map(_url, words))
            return
        if not word.startswith("-"):
            yield _url(word)
            continue
        flag, has_value, value = word.partition("=")
        if flag not in takes_value:  # a short flag with more behind it, as in -Hname:value or -qo
            flag, has_value, value = word[:2], word[2:], word[2:]
        if flag not in takes_value:
            yield HIDDEN
        elif takes_value[flag]:
            value = _value(flag, value if has_value else words.popleft())
            is_like_a_flag = value.startswith("-") and value != "-"
            yield from [f"{flag}={value}"] if is_like_a_flag else [flag, value]
        elif flag not in _ONLY_ONCE:
            yield flag
            if has_value:
                words.appendleft(f"-{value}")


def _value(flag: str, value: str) -> str:
    if flag not in _SHOWN:
        return HIDDEN
    return _url(value) if "://" in value or flag == "--login" else value


def _url(text: str) -> str:
    """Without its user, password, query, parameters and fragment. It may lack a scheme."""
    found = re.match(r"[a-z][a-z0-9+.-]*://", text, re.IGNORECASE)
    scheme = found[0] if found else ""
    rest = text.removeprefix(scheme)
    # A password may have been typed with a slash in it. Only on the web is @ usual in a path.
    is_web = scheme.lower() in ("", "http://", "https://")
    if "@" in rest and not (is_web and re.match(r"[\w.-]+(:\d+)?[/?#]", rest)):
        user, _, rest = rest.rpartition("@")
        if re.search(r"[?#;]", user):  # so the @ may as well be in the query
            return scheme + HIDDEN
        scheme += f"{HIDDEN}@"
    return scheme + re.sub(r"(?s)([?#;]).+", rf"\1{HIDDEN}", rest)
