"""`silkline search`."""

import argparse
import json
import os
import re
import sys

from silkline.cli import terminal
from silkline.search_index.hits import Hit
from silkline.search_index.hits import search as find

# JSON allows these as they are, but a terminal or a reader of lines would act on them.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def search(options: argparse.Namespace) -> int:
    hits = find(options.file, " ".join(options.query), options.limit)
    if options.json:
        for hit in hits:
            print(_as_json(hit))
    elif hits:
        styled = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        print("\n\n".join(_for_people(number, hit, styled) for number, hit in enumerate(hits, 1)))
    else:
        terminal.say("No page matches.")
    return 0


def _as_json(hit: Hit) -> str:
    fields = {"url": hit.url, "title": hit.title, "snippet": hit.snippet, "score": hit.score}
    line = json.dumps(fields, ensure_ascii=False)
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", line)


def _for_people(number: int, hit: Hit, styled: bool) -> str:
    heading, match = ("\x1b[1m{}\x1b[0m", "\x1b[1;33m{}\x1b[0m") if styled else ("{}", "**{}**")
    snippet = "".join(
        (match if is_match else "{}").format(terminal.one_line(text))
        for text, is_match in hit.pieces()
    )
    title = heading.format(terminal.one_line(hit.title or f"Item {hit.row}"))
    return "\n   ".join(filter(None, [f"{number}. {title}", terminal.one_line(hit.url), snippet]))
