"""Turns the scores of a page's pieces into verdicts that leave a text whole."""

from itertools import pairwise

from silkline.extract.content import features
from silkline.extract.content.kinds import Kind
from silkline.extract.content.layout import Block, Box, Layout
from silkline.extract.content.regions import Region, Regions
from silkline.extract.content.scorer import Scorer
from silkline.extract.content.sparing import SHORT_PAGE, UNLIKELY, spared
from silkline.extract.text import HEADING_TAGS

MAX_BLOCKS = 20_000  # a page with more is a table of data or a whole book, and is kept
_LIKELY = 0.35  # under a half, as to lose text is worse than to keep too much
_LONGEST_TEASER, _SHORTEST_HEADLINE = 600, 15  # characters
_NEARBY = 3  # pieces


def weigh(layout: Layout, title: Box | None, kind: Kind, scorer: Scorer) -> None:
    """Drops the blocks that are not the page's content."""
    if not 1 < len(layout.kept()) <= MAX_BLOCKS:
        return
    page = Regions(layout, scorer.vocabulary.weigh_box)
    scores = scorer.score(features.of_pieces(page, title, kind, scorer.vocabulary))
    if not kind & (Kind.THREAD | Kind.LISTING):
        _doubt_teasers(page, scores)
    for piece, is_kept in zip(page.pieces, _verdicts(page, scores, kind), strict=True):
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
    if prose > max(SHORT_PAGE, sum(card.size for card in teasers)):
        for card in teasers:
            scores[card.first : card.end] = [0.0] * (card.end - card.first)


def _is_teaser(page: Regions, card: Region) -> bool:
    if card.size > _LONGEST_TEASER or page.body.holds(card) or card.holds(page.body):
        return False
    start = page.pieces[card.first : card.end][:_NEARBY]
    return any(piece.links == piece.size > _SHORTEST_HEADLINE for piece in start)


def _verdicts(page: Regions, scores: list[float], kind: Kind) -> list[bool]:
    least = min(_LIKELY, max(scores) / 2)
    verdicts = [score >= least for score in scores]
    for at in spared(page, kind, scores, verdicts):
        verdicts[at] = True
    if page.whole.size >= SHORT_PAGE:
        _keep_headings_with_their_text(page, verdicts, scores)
    return verdicts


def _keep_headings_with_their_text(
    page: Regions, verdicts: list[bool], scores: list[float]
) -> None:
    for at in reversed(range(len(verdicts))):
        if page.pieces[at].box.kind in HEADING_TAGS:
            following = verdicts[at + 1 : at + 1 + _NEARBY]
            if following[:1] == [True] and not page.pieces[at].links:
                verdicts[at] |= scores[at] > UNLIKELY / 3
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
