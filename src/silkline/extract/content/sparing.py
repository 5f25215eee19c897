"""The pieces that are kept whatever their score, as an author plainly put them in the text.

None of these rules spares what is named as a comment, a teaser or the like.
"""

from collections import Counter
from collections.abc import Iterator

from silkline.extract.content.kinds import Kind
from silkline.extract.content.regions import ABOUT, FACT, WANTED, WITHIN_TEXT, Piece, Regions
from silkline.extract.text import HEADING_TAGS

SHORT_PAGE = 1000  # characters, in which there is too little to go by but names
UNLIKELY = 0.15  # a score
_BAD_NAME = -0.5
_PLAIN = WITHIN_TEXT | HEADING_TAGS | {"details", "summary", "figure", "figcaption"}
_EXHIBITS = frozenset({"table", "note", "panel"})


def spared(page: Regions, kind: Kind, scores: list[float], verdicts: list[bool]) -> list[int]:
    doubted = [
        at
        for at, piece in enumerate(page.pieces)
        if not verdicts[at] and not piece.region.says & ABOUT
    ]
    if page.whole.size < SHORT_PAGE or not doubted:
        return doubted
    return [
        *(at for at in doubted if _is_never_clutter(page.pieces[at], kind)),
        *_in_the_body(page, doubted, scores, verdicts),
        *_styled_as_text(page, doubted, verdicts),
    ]


def _is_never_clutter(piece: Piece, kind: Kind) -> bool:
    """Code, formulas, footnotes, and a product's own price and specifications."""
    region = piece.region
    if piece.box.kind in ("pre", "formula") or region.says & WANTED:
        return True
    is_fact = bool(region.says & FACT) or piece.box.kind == "table"
    return is_fact and Kind.PRODUCT in kind and not (region.cards or piece.links)


def _in_the_body(
    page: Regions, doubted: list[int], scores: list[float], verdicts: list[bool]
) -> Iterator[int]:
    body = page.body
    kept = [at for at in range(body.first, body.end) if verdicts[at]]
    for at in [at for at in doubted if kept and body.first <= at < body.end]:
        piece = page.pieces[at]
        branch = piece.region.branch
        boxes = (
            [] if branch is body else piece.box.lineage()[: piece.box.depth - branch.box.depth + 1]
        )
        is_plain = all(box.kind in _PLAIN or not box.attributes for box in boxes)
        is_within = kept[0] < at < kept[-1]
        if (links := page.link_share(branch)) > 0.5:
            is_introduced = verdicts[at - 1] or page.pieces[at - 1].box.kind in HEADING_TAGS
            is_spared = is_plain and is_within and is_introduced and piece.box.kind in ("ul", "ol")
        elif is_plain:
            is_spared = is_within or scores[at] > UNLIKELY
        else:
            is_spared = any(box.kind in _EXHIBITS for box in boxes)
        # Such as a recipe or a poem, in a box of its own.
        is_inset = not links and branch.end - branch.first > 1 and at > kept[0]
        if is_spared or (is_inset and piece.region.worst_in_branch > _BAD_NAME):
            yield at


def _styled_as_text(page: Regions, doubted: list[int], verdicts: list[bool]) -> Iterator[int]:
    """What has the class of text that is mostly kept, as a short reply has that of a long one."""
    styles = list(map(_style, page.pieces))
    kept_less_dropped = Counter[str | None]()
    for style, piece, is_kept in zip(styles, page.pieces, verdicts, strict=True):
        kept_less_dropped[style] += piece.size if is_kept else -piece.size
    body = page.body
    for at in doubted:
        piece = page.pieces[at]
        is_bodys_own = (
            body.first <= at < body.end
            and piece.region.group() is body
            and not piece.box.attributes
        )
        if (
            styles[at]
            and kept_less_dropped[styles[at]] > 0
            and not is_bodys_own
            and piece.links < piece.size / 2
        ):
            yield at


def _style(piece: Piece) -> str | None:
    """Its class, or for a bare paragraph that of the box round it."""
    box = piece.box
    if box.kind == "p" and box.parent and not box.attributes:
        box = box.parent
    return box.attributes.get("class")
