"""Turns the scores of a page's pieces into verdicts that leave a text whole.

The scorer is often right and never certain. So it may not take a heading from its section, or a
listing, a table or a plain paragraph out of an article.
"""

from itertools import pairwise

from silkline.extract.content import features
from silkline.extract.content.kinds import Kind
from silkline.extract.content.layout import Block, Box, Layout
from silkline.extract.content.regions import WITHIN_TEXT, Region, Regions
from silkline.extract.content.scorer import Scorer
from silkline.extract.text import HEADING_TAGS

MAX_BLOCKS = 20_000  # a page with more is a table of data or a whole book, and is kept
_LIKELY = 0.35  # under a half, as to lose text is worse than to keep too much
_UNLIKELY = 0.15
_SHORT_PAGE, _LONGEST_TEASER, _SHORTEST_HEADLINE = 1000, 600, 15  # characters
_PLAIN = WITHIN_TEXT | HEADING_TAGS | {"details", "summary", "figure", "figcaption"}
_LISTINGS = ("pre", "formula")
_EXHIBITS = frozenset({"table", "note", "label"})
_NEARBY = 3  # pieces


def weigh(layout: Layout, title: Box | None, kind: Kind, scorer: Scorer) -> None:
    """Drops the blocks that are not the page's content."""
    if not 1 < len(layout.kept()) <= MAX_BLOCKS:
        return
    page = Regions(layout, scorer.vocabulary.weigh_box)
    scores = scorer.score(features.of_pieces(page, title, kind, scorer.vocabulary))
    if not kind & (Kind.THREAD | Kind.LISTING):
        _doubt_teasers(page, scores)
    for piece, is_kept in zip(page.pieces, _verdicts(page, scores), strict=True):
        if not is_kept:
            for block in piece.blocks:
                block.is_kept = False
    if title:
        layout.keep(title)
    _keep_pictures_with_their_text(layout)


def _doubt_teasers(page: Regions, scores: list[float]) -> None:
    """Short cards that begin with a link are not content beside a text that outweighs them."""
    body = page.pieces[page.body.first : page.body.end]
    teasers = [
        each for each in page.all if each.cards and each.card is each and _is_teaser(page, each)
    ]
    prose = sum([piece.prose for piece in body if not piece.region.cards])
    if prose > max(_SHORT_PAGE, sum(card.size for card in teasers)):
        for card in teasers:
            scores[card.first : card.end] = [0.0] * (card.end - card.first)


def _is_teaser(page: Regions, card: Region) -> bool:
    if card.size > _LONGEST_TEASER or page.body.holds(card) or card.holds(page.body):
        return False
    start = page.pieces[card.first : card.end][:_NEARBY]
    return any(piece.links == piece.size > _SHORTEST_HEADLINE for piece in start)


def _verdicts(page: Regions, scores: list[float]) -> list[bool]:
    least = min(_LIKELY, max(scores) / 2)
    verdicts = [score >= least for score in scores]
    if page.whole.size < _SHORT_PAGE:  # there is too little to go by but names
        return [verdicts[at] or not each.region.is_about for at, each in enumerate(page.pieces)]
    _mend_body(page, verdicts, scores)
    _keep_headings_with_their_text(page, verdicts, scores)
    return verdicts


def _mend_body(page: Regions, verdicts: list[bool], scores: list[float]) -> None:
    """Keeps what an author would have put in the text, unless it is named as something else."""
    body = page.body
    if not (kept := [at for at in range(body.first, body.end) if verdicts[at]]):
        return
    for at, piece in enumerate(page.pieces):
        if verdicts[at] or piece.region.is_about:
            continue
        branch = piece.region.branch
        if piece.box.kind in _LISTINGS or piece.region.is_footnote:
            verdicts[at] = True
        elif body.first <= at < body.end and page.link_share(branch) <= 0.5:
            levels = 0 if branch is body else piece.box.depth - branch.box.depth + 1
            boxes = piece.box.lineage()[:levels]
            is_plain = all(box.kind in _PLAIN or not box.attributes for box in boxes)
            is_likely = kept[0] < at < kept[-1] or scores[at] > _UNLIKELY
            verdicts[at] = (is_plain and is_likely) or any(box.kind in _EXHIBITS for box in boxes)


def _keep_headings_with_their_text(
    page: Regions, verdicts: list[bool], scores: list[float]
) -> None:
    for at in reversed(range(len(verdicts))):
        if page.pieces[at].box.kind in HEADING_TAGS:
            following = verdicts[at + 1 : at + 1 + _NEARBY]
            if following[:1] == [True] and not page.pieces[at].links:
                verdicts[at] |= scores[at] > _UNLIKELY / 3
            elif not any(following) and scores[at] < 2 * _LIKELY:
                verdicts[at] = False


def _keep_pictures_with_their_text(layout: Layout) -> None:
    """A block with no text stays if the text next to it does, in the nearest box that has some."""
    blocks = layout.blocks
    worded = [-1, *[at for at, block in enumerate(blocks) if block.text], len(blocks)]
    for before, after in pairwise(worded):
        if after - before > 1:
            # A caption may be dropped as a credit, which says nothing of its picture.
            neighbours = [
                (at, blocks[at].is_kept)
                for at in (before, after)
                if 0 <= at < len(blocks)
                and (blocks[at].is_kept or blocks[at].box.kind != "figcaption")
            ]
            for block in blocks[before + 1 : after]:
                block.is_kept = block.is_kept and _is_beside_kept(block, neighbours)


def _is_beside_kept(picture: Block, neighbours: list[tuple[int, bool]]) -> bool:
    box: Box | None = picture.box
    while box:
        if beside := [is_kept for at, is_kept in neighbours if box.first <= at < box.end]:
            return any(beside)
        box = box.parent
    return True
