"""Works out from a page's truth which of its blocks are content, and how much each one matters."""

from collections import defaultdict

from benchmarks.main_text.pages import Page, words

_LONG = 8  # words, from which a block is unlikely to be in the truth by chance
_RUN = 3
_SNIPPET = 0.15  # the weight of one, where a page with its whole text weighs about 1


def label(page: Page, texts: list[str]) -> tuple[list[float], list[float]]:
    """For each block, the share of it that is content, and its weight in training."""
    return _by_snippets(page, texts) if "with" in page else _by_text(page["text"], texts)


def _by_snippets(page: Page, texts: list[str]) -> tuple[list[float], list[float]]:
    texts = [" ".join(text.split()) for text in texts]
    labels, weights, sure = [0.0] * len(texts), [0.0] * len(texts), []

    def having(snippet: str) -> list[int]:
        return [at for at, text in enumerate(texts) if " ".join(snippet.split()) in text]

    for found in map(having, page["with"]):
        sure += found if len(found) == 1 else []
        for at in found:
            labels[at], weights[at] = 1, _SNIPPET / len(found)
    between = range(min(sure), max(sure)) if sure else ()
    paragraphs = [at for at in between if not weights[at] and len(texts[at]) > 150]
    for at in paragraphs:
        labels[at], weights[at] = 1, _SNIPPET / max(len(paragraphs), 3)
    for found in map(having, page["without"]):
        for at in found:
            labels[at], weights[at] = 0, _SNIPPET / len(found) ** 0.5
    return labels, weights


def _by_text(text: str, texts: list[str]) -> tuple[list[float], list[float]]:
    """Each word of the truth goes to one block: to long ones first, then to short ones nearby."""
    truth, blocks = _Truth(text), [words(text.lower()) for text in texts]
    labels = [0.0] * len(blocks)
    longest_first = sorted(range(len(blocks)), key=lambda at: -len(blocks[at]))
    for least in 0.9, 0.4:
        for at in longest_first:
            if len(blocks[at]) >= _LONG and not labels[at]:
                labels[at] = truth.claim(blocks[at], least)
    found = [at for at, share in enumerate(labels) if share] or [len(blocks) // 2]
    short = [at for at, block in enumerate(blocks) if 0 < len(block) < _LONG]
    short.sort(key=lambda at: (len(blocks[at]) < _RUN, min(abs(at - other) for other in found)))
    for at in short:
        labels[at] = truth.claim(blocks[at], 1)
    weights = [(len(block) + 3) / (len(truth.words) + 100) if block else 0 for block in blocks]
    heaviness = max(1, sum(weights) / 3)
    return labels, [weight / heaviness for weight in weights]


class _Truth:
    """The words of a true text, and which of them no block has claimed yet."""

    def __init__(self, text: str) -> None:
        self.words = words(text.lower())
        self._claimed: set[int] = set()
        self._starts = defaultdict(list)
        for length in range(1, _RUN + 1):
            for at in range(len(self.words) - length + 1):
                self._starts[tuple(self.words[at : at + length])].append(at)

    def claim(self, block: list[str], least: float) -> float:
        """The share of a block's words that are free in the truth, if it is at least `least`."""
        taken, at, run = set[int](), 0, min(_RUN, len(block))
        while at + run <= len(block):
            starts = self._starts.get(tuple(block[at : at + run]), ())
            free = [start for start in starts if start not in self._claimed][:50]
            runs = (self._run(block, at, start, taken) for start in free)
            longest = max(runs, key=len, default=())
            if len(longest) >= run:
                taken.update(longest)
            at += len(longest) if len(longest) >= run else 1
        if len(taken) < least * len(block):
            return 0.0
        self._claimed |= taken
        return len(taken) / len(block)

    def _run(self, block: list[str], at: int, start: int, taken: set[int]) -> range:
        end = start
        while at < len(block) and end < len(self.words) and self.words[end] == block[at]:
            if end in self._claimed or end in taken:
                break
            at, end = at + 1, end + 1
        return range(start, end)
