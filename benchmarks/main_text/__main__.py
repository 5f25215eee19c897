"""Scores the main text and times it beside two others: `python -m benchmarks.main_text SET...`."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import trafilatura
from resiliparse.extract.html2text import extract_plain_text

from benchmarks.main_text import pages
from silkline import Response
from silkline.rules.headers import Headers

_TURN = 20  # pages; they take turns, so that a busy moment slows them all
_UTF8 = Headers([("Content-Type", "text/html; charset=utf-8")])
EXTRACTORS: dict[str, Callable[[bytes], str | None]] = {
    "silkline": lambda body: Response("http://localhost/", body, headers=_UTF8).main_text,
    "trafilatura": lambda body: trafilatura.extract(body.decode()),
    "Resiliparse": lambda body: extract_plain_text(body.decode(), main_content=True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    for path in parser.parse_args().sets:
        labelled = pages.load(path)
        texts: dict[str, list[str]] = {name: [] for name in EXTRACTORS}
        seconds = dict.fromkeys(EXTRACTORS, 0.0)
        for at in range(0, len(labelled), _TURN):
            bodies = [page["html"].encode() for page in labelled[at : at + _TURN]]
            for name, extract in EXTRACTORS.items():
                start = time.process_time()
                texts[name] += [extract(body) or "" for body in bodies]
                seconds[name] += time.process_time() - start
        held = [at for at, page in enumerate(labelled) if pages.is_held_back(page)]
        print(f"{path.name}: {len(labelled):,} pages, {len(held):,} of them held back")
        for name, found in texts.items():
            share = seconds[name] / seconds["trafilatura"]
            print(f"  {name}: {seconds[name] / len(labelled) * 1000:.1f} ms a page ({share:.0%})")
            for label, chosen in ("whole", range(len(labelled))), ("held back", held):
                scores = pages.by_kind(
                    [labelled[at] for at in chosen], [found[at] for at in chosen]
                )
                print(
                    f"    {label:9}", *(f"{kind} {f1:.3f}" for kind, f1 in scores.items()), sep="  "
                )


if __name__ == "__main__":
    main()
