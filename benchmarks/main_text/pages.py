"""The two public sets of labelled pages, and how each is scored.

A set is a file of JSON Lines, compressed with xz. Each page has its `url` and `html`, and either
its true `text` and its `kind`, or snippets that its text must come `with` and `without`.
"""

import json
import lzma
import re
import zlib
from collections import Counter
from pathlib import Path
from statistics import mean
from typing import Any
from urllib.parse import urlsplit

Page = dict[str, Any]
words = re.compile(r"\w+").findall


def load(path: Path) -> list[Page]:
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def site_of(page: Page) -> str:
    host = urlsplit(page["url"]).hostname or page["id"]
    return ".".join(host.removeprefix("www.").split(".")[-3:])


def is_held_back(page: Page) -> bool:
    """A fifth of the sites are neither trained nor tuned on."""
    return zlib.crc32(site_of(page).encode()) % 5 == 0


def f1(pages: list[Page], texts: list[str]) -> float:
    """Over all the snippets of a set, or as the mean over its pages' words."""
    counts = [_counts(page, text) for page, text in zip(pages, texts, strict=True)]
    if "with" in pages[0]:
        return _f1(*map(sum, zip(*counts, strict=True)))
    return mean(_f1(*each) for each in counts)


def by_kind(pages: list[Page], texts: list[str]) -> dict[str, float]:
    scores = {"all": f1(pages, texts)}
    for kind in sorted({page["kind"] for page in pages if "kind" in page}):
        chosen = [at for at, page in enumerate(pages) if page["kind"] == kind]
        scores[kind] = f1([pages[at] for at in chosen], [texts[at] for at in chosen])
    return scores


def _counts(page: Page, text: str) -> tuple[int, int]:
    """How much is rightly kept, and how much is wrongly kept or dropped."""
    if "with" in page:
        flat = " ".join(text.split())
        kept, stray = (
            sum(" ".join(snippet.split()) in flat for snippet in page[side])
            for side in ("with", "without")
        )
        return kept, stray + len(page["with"]) - kept
    true, got = Counter(words(page["text"].lower())), Counter(words(text.lower()))
    kept = (true & got).total()
    return kept, got.total() + true.total() - 2 * kept


def _f1(right: int, wrong: int) -> float:
    return 2 * right / (2 * right + wrong) if wrong else 1.0
