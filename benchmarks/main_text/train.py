"""Learns the scorer's weights: `python -m benchmarks.main_text.train SET.jsonl.xz...`.

First the weight of each word, by sparse logistic regression, and then boosted trees over those and
the other features. It prints the scores of a cross-validation by site, which is what to tune by.
"""

import argparse
import gc
import math
import re
import zlib
from collections import defaultdict
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import Any

import lightgbm
import msgspec
import numpy as np
from scipy.sparse import csr_matrix, hstack
from sklearn.linear_model import LogisticRegression

from benchmarks import manuals
from benchmarks.main_text import labels, pages
from silkline.extract import document
from silkline.extract.content import choosing, features, kinds, names, plain, scorer, weighing
from silkline.extract.content.features import Vocabulary
from silkline.extract.content.layout import Box
from silkline.extract.content.regions import Naming, Regions
from silkline.extract.content.scorer import Scorer, Weights

FOLDS = 4
FEWEST_SITES = 25  # that must use a word, so that none is learned for a single site
SPARSENESS = 0.5
TREES = 60
GROWTH = {
    "objective": "cross_entropy",
    "num_leaves": 12,
    "learning_rate": 0.19,
    "min_sum_hessian_in_leaf": 1.0,
    "lambda_l2": 2,
    "feature_fraction": 0.5,
    "max_bin": 31,
    "boost_from_average": False,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


class Example:
    """A labelled page, read as far as the scorer."""

    def __init__(self, page: pages.Page) -> None:
        self.page = page
        self.site = pages.site_of(page)
        self.fold = zlib.crc32(self.site[::-1].encode()) % FOLDS
        tree = document.parse(page["html"])
        self.kind = kinds.declared(tree, "")  # as the scores are of pages served elsewhere
        self.layout, self.title = choosing.reading(tree, set(), self.kind)
        self.unjudged = [block for block in self.layout.blocks if block.is_kept]
        self.pieces, self.words, self.labels, self.weights = [], [], [], []
        if self.layout.kept():
            self._find_words()
            self._label()

    def _find_words(self) -> None:
        """Those of each piece's text, and those of the boxes round it that are weighed."""
        named = {}

        def note(box: Box) -> Naming:
            each = map(names.telling_words, features.names_of(box))
            named[box] = [f"<{box.kind}", *sorted(w for words in each for w in words if len(w) > 2)]
            return 0, 0

        self.pieces = Regions(self.layout, note).pieces
        self.words = [
            [word for box in piece.box.lineage() for word in named.get(box, ())]
            + [f'"{word}' for word in features.words_of_text(piece.blocks[0].text)]
            for piece in self.pieces
        ]

    def _label(self) -> None:
        texts = [block.text for piece in self.pieces for block in piece.blocks]
        of_blocks = zip(*labels.label(self.page, texts), strict=True)
        for piece in self.pieces:
            shares, weights = zip(*islice(of_blocks, len(piece.blocks)), strict=True)
            self.labels.append(min(np.dot(shares, weights) / (sum(weights) or 1), 1))
            self.weights.append(sum(weights))

    def features(self, vocabulary: Vocabulary) -> np.ndarray:
        regions = Regions(self.layout, vocabulary.weigh_box)
        parts = features.of_pieces(regions, self.title, self.kind, vocabulary)
        return np.hstack([np.array(rows, float) for rows in parts])

    def text(self, judge: Scorer) -> str:
        if self.kind is not kinds.Kind.MANUAL:
            weighing.weigh(self.layout, self.title, self.kind, judge)
        found = plain.text(self.layout)
        for block in self.unjudged:
            block.is_kept = True
        return found


def manual_pages() -> list[Example]:
    """Pages of manuals that do not say so. All that is left of them after the rules is content."""
    examples = []
    for folder, step in (manuals.POSTGRESQL, 18), (manuals.PYTHON, 10):
        for path in sorted(folder.rglob("*.html"))[::step]:
            html = re.sub(r'name="generator"|_static/', "", path.read_text())
            text = plain.text(choosing.reading(document.parse(html), set(), kinds.Kind(0)).layout)
            examples.append(Example({"url": f"//{folder.parent.name}", "html": html, "text": text}))
    return examples


def learn_words(examples: list[Example]) -> dict[str, float]:
    rows = [
        (example, piece, words, label, weight)
        for example in examples
        for piece, words, label, weight in zip(
            example.pieces, example.words, example.labels, _flatter(example.weights), strict=True
        )
        if weight
    ]
    sites = defaultdict(set)
    for example, _, words, _, _ in rows:
        for word in words:
            sites[word].add(example.site)
    known = sorted(word for word, using in sites.items() if len(using) >= FEWEST_SITES)
    column = {word: at for at, word in enumerate(known)}
    cells = [(at, column[word]) for at, row in enumerate(rows) for word in row[2] if word in column]
    counts = csr_matrix(
        (np.ones(len(cells)), tuple(zip(*cells, strict=True))), (len(rows), len(known))
    )
    # With these beside them, words are not credited with what size and links explain.
    others = [
        (np.log(piece.size), 2 * piece.links / piece.size, "text" in example.page)
        for example, piece, *_ in rows
    ]
    model = LogisticRegression(
        l1_ratio=1, solver="liblinear", C=1 / SPARSENESS, tol=0.01, random_state=0
    )
    model.fit(
        hstack([counts, csr_matrix(others)]),
        [row[3] > 0.5 for row in rows],
        [row[4] for row in rows],
    )
    learned = zip(known, model.coef_[0].round(1).tolist(), strict=False)
    return {word: weight for word, weight in learned if weight}


def _flatter(weights: list[float]) -> list[float]:
    """Short pieces count for more here, or a few long texts would decide what each word means."""
    roots = np.array(weights) ** 0.4
    return (roots * sum(weights) / (roots.sum() or 1)).tolist()


def learn_trees(
    examples: list[Example], rows: dict[Example, np.ndarray], words: dict[str, float]
) -> Weights:
    table = np.vstack([rows[example] for example in examples])
    label = np.concatenate([example.labels for example in examples])
    weight = np.concatenate([example.weights for example in examples])
    data = lightgbm.Dataset(table[weight > 0], label[weight > 0], weight=weight[weight > 0])
    grown = lightgbm.train(GROWTH, data, TREES).dump_model()["tree_info"]
    return _packed(
        [tree["tree_structure"] for tree in grown], (table % 1 == 0).all(axis=0).tolist(), words
    )


def _packed(trees: list[Any], is_whole: list[bool], words: dict[str, float]) -> Weights:
    """With cuts of three digits, and leaves of two. Whole numbers are compared sooner."""

    def nodes(node: Any) -> list[Any]:
        below = [node[side] for side in ("left_child", "right_child") if side in node]
        return [node, *(each for child in below for each in nodes(child))]

    def cut_of(node: Any) -> float:
        cut = float(f"{round(node['threshold'], 4):.3g}")
        return math.floor(cut) if is_whole[node["split_feature"]] else cut

    def leaves(tree: Any) -> list[float]:
        return [node["leaf_value"] for node in nodes(tree) if "leaf_value" in node]

    splits = [node for tree in trees for node in nodes(tree) if "threshold" in node]
    cuts = [
        sorted({cut_of(node) for node in splits if node["split_feature"] == at})
        for at in range(len(is_whole))
    ]
    unit = round(max(max(leaves(tree)) - min(leaves(tree)) for tree in trees) / 98, 4)

    def pack(node: Any, least: float) -> Any:
        if "leaf_value" in node:
            return round((node["leaf_value"] - least) / unit)
        feature = node["split_feature"]
        lower, higher = (pack(node[side], least) for side in ("left_child", "right_child"))
        return [feature, cuts[feature].index(cut_of(node)), lower, higher]

    least = [min(leaves(tree)) for tree in trees]
    return Weights(words, cuts, list(map(pack, trees, least)), unit, round(sum(least), 3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    gc.disable()
    sets = {
        path.name: [Example(page) for page in pages.load(path) if not pages.is_held_back(page)]
        for path in parser.parse_args().sets
    }
    examples = [
        example for each in [*sets.values(), manual_pages()] for example in each if example.pieces
    ]
    others = [[each for each in examples if each.fold != fold] for fold in range(FOLDS)]
    # The trees learn how far to trust words on sites that those were not learned from.
    words = list(map(learn_words, others))
    vocabularies = list(map(Vocabulary, words))
    rows = {example: example.features(vocabularies[example.fold]) for example in examples}
    judges = [Scorer(learn_trees(others[fold], rows, words[fold])) for fold in range(FOLDS)]
    for name, each in sets.items():
        texts = [example.text(judges[example.fold]) for example in each]
        scores = pages.by_kind([example.page for example in each], texts)
        print(name, *(f"{kind} {score:.3f}" for kind, score in scores.items()), sep="  ")
    weights = msgspec.json.encode(learn_trees(examples, rows, learn_words(examples)))
    Path(str(files(scorer.__package__) / scorer.WEIGHTS)).write_bytes(weights + b"\n")


if __name__ == "__main__":
    main()
