"""The numbers that the scorer knows a piece of a page by. A change here calls for new weights."""

from collections import Counter
from collections.abc import Mapping
from math import fsum
from typing import TypeAlias

from silkline.extract.content import names
from silkline.extract.content.kinds import Kind
from silkline.extract.content.layout import Box
from silkline.extract.content.regions import ABOUT, FACT, WANTED, Naming, Region, Regions
from silkline.extract.text import HEADING_TAGS
from silkline.rules.recent import cached

Row: TypeAlias = tuple[float, ...]

_LABEL = 160  # characters
_FIRST_WORDS = 6
# Both are ordered, from what is least like a sentence or a text's own part to what is most.
_ENDINGS = {
    **dict.fromkeys("…]", -2), **dict.fromkeys("0123456789»→", -1),
    ")": 1, ":": 2, "?": 3, "!": 4, **dict.fromkeys('."”。', 5),
}  # fmt: skip
_TAGS = {
    "figcaption": -1, "li": 1, "td": 1, "table": 2, "ul": 3, "ol": 3, "dl": 3, "p": 4, "note": 4,
    "blockquote": 4, "pre": 5, "h6": 6, "h5": 6, "h4": 6, "h3": 7, "h2": 8, "h1": 9,
}  # fmt: skip


def words_of_text(text: str) -> list[str]:
    """The first few of a short one, such as "Related posts" or "© 2020"."""
    return text.lower().split(None, _FIRST_WORDS)[:_FIRST_WORDS] if len(text) < _LABEL else []


def names_of(box: Box) -> list[str]:
    attributes = box.attributes
    if len(attributes) < 2 and "class" in attributes:
        return (attributes["class"] or "").split()
    return " ".join(filter(None, map(attributes.get, names.NAMING_ATTRIBUTES))).split()


class Vocabulary:
    """How much each word speaks for a piece being content, or against it.

    In `weights`, a tag has `<` before it, and a word of the text a quotation mark.
    """

    def __init__(self, weights: Mapping[str, float]) -> None:
        self._in_text = {word[1:]: weight for word, weight in weights.items() if word[0] == '"'}
        self._of_tag = {word[1:]: weight for word, weight in weights.items() if word[0] == "<"}

        @cached(2 << 20)
        def weigh_name(name: str) -> Naming | None:
            words = names.telling_words(name)
            weight = fsum([weights[word] for word in weights.keys() & words])  # in any order alike
            says = ABOUT * (names.ABOUT in words) | WANTED * bool(words & names.WANTED)
            naming = weight, says | FACT * bool(words & names.FACTS)
            return naming if any(naming) else None

        self._weigh_name = weigh_name

    def weigh_box(self, box: Box) -> Naming:
        weight, says = self._of_tag.get(box.kind, 0.0), 0
        if box.attributes:
            for naming in filter(None, map(self._weigh_name, names_of(box))):
                weight += naming[0]
                says |= naming[1]
        return weight, says

    def weigh_text(self, text: str) -> float:
        return sum(filter(None, map(self._in_text.get, words_of_text(text))))


def of_pieces(
    page: Regions, title: Box | None, kind: Kind, vocabulary: Vocabulary
) -> list[list[Row]]:
    """Several lists, each with a row for each piece. Most rows are shared by many pieces."""
    title_at = next((at for at, piece in enumerate(page.pieces) if piece.box is title), 0)
    round_title = set(page.pieces[title_at].region.lineage()) if title else set()
    branches = [piece.region.branch for piece in page.pieces]
    # The paragraphs of a text are each a branch of its body, and are all described as one.
    branches = [
        page.body if each.parent is page.body and each.end - each.first == 1 else each
        for each in branches
    ]
    groups = [piece.region.group() for piece in page.pieces]
    of_branch = {each: _branch(page, each, round_title) for each in set(branches)}
    of_group = {each: _group(page, each) for each in set(groups)}
    return [
        [_page(page, kind)] * len(groups),
        [of_branch[each] for each in branches],
        [of_group[each] for each in groups],
        _styles(page),
        _own(page, title_at, vocabulary),
    ]


def _page(page: Regions, kind: Kind) -> Row:
    whole, body, prose = page.whole, page.body, page.prose_to[-1]
    return (
        whole.end,
        whole.size,
        prose / whole.size,
        page.link_share(whole),
        sum([piece.size for piece in page.pieces if piece.region.cards]) / whole.size,
        sum([piece.size for piece in page.pieces if piece.box.kind in ("pre", "dl")]) / whole.size,
        (page.prose_to[body.end] - page.prose_to[body.first]) / (prose or 1),
        page.body_weight,
        body.size,
        body.names,
        *(each in kind for each in (Kind.ARTICLE, Kind.THREAD, Kind.PRODUCT, Kind.LISTING)),
    )


def _branch(page: Regions, branch: Region, round_title: set[Region]) -> Row:
    """A branch is known by its fork: the smallest region that holds both it and the body."""
    body = page.body
    fork = branch if branch.holds(body) or not branch.parent else branch.parent
    return (
        branch.size,
        page.link_share(branch),
        branch.size / (branch.end - branch.first),
        body.size / fork.size,
        body.box.depth - fork.box.depth,
        (branch in round_title) + 2 * (fork in round_title),
    )


def _group(page: Regions, group: Region) -> Row:
    outer = group.parent or group
    return (
        group.size,
        page.link_share(group),
        page.link_share(outer),
        outer.size / (outer.end - outer.first),
        group.card.size / page.whole.size,
        group.cards,
    )


def _styles(page: Regions) -> list[Row]:
    """The paragraphs of a text look alike, and together are much of the page."""
    boxes = [piece.box for piece in page.pieces]
    styles = [(box.kind, box.depth, box.attributes.get("class")) for box in boxes]
    shares = dict.fromkeys(styles, 0.0)
    for style, piece in zip(styles, page.pieces, strict=True):
        shares[style] += piece.size / page.whole.size
    return [
        (
            shares[style],
            _TAGS.get(style[0], 0),
            style[1] - region.branch.box.depth,
            region.name,
            region.names,
            region.worst_name,
            region.best_name,
            region.worst_in_branch,
        )
        for style, region in zip(styles, [piece.region for piece in page.pieces], strict=True)
    ]


def _own(page: Regions, title_at: int, vocabulary: Vocabulary) -> list[Row]:
    """What a piece says, what follows it, and where it is."""
    texts = [piece.blocks[0].text for piece in page.pieces]
    copies, seen = Counter(texts), set[str]()
    following = [*(_TAGS.get(piece.box.kind, 0) for piece in page.pieces[1:]), 0]
    prose_to, prose = page.prose_to, page.prose_to[-1] or 1
    body_first, body_end = page.body.first, page.body.end
    rows: list[Row] = []
    heading_words = 0.0
    for at, piece in enumerate(page.pieces):
        words = vocabulary.weigh_text(text := texts[at])
        if piece.box.kind in HEADING_TAGS:
            heading_words = words
        rows.append(
            (
                piece.size / len(piece.blocks),
                piece.links / piece.size,
                _ENDINGS.get(text[-1], 0),
                words,
                -1 if text in seen else copies[text],
                heading_words,
                following[at],
                1 - prose_to[at + 1] / prose,
                at - title_at,
                at - body_first if at < body_first else max(at - body_end + 1, 0),
                body_end - at,
            )
        )
        seen.add(text)
    return rows
