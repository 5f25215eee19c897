"""Ways through a parsed page that selectolax lacks."""

from collections.abc import Iterator

from selectolax.lexbor import LexborNode


def ancestors(node: LexborNode) -> Iterator[LexborNode]:
    """From the node itself up to the root."""
    step: LexborNode | None = node
    while step is not None and step.is_element_node:
        yield step
        step = step.parent


def after(node: LexborNode) -> Iterator[LexborNode]:
    """The elements that follow it in its parent."""
    following = node.next
    while following is not None:
        if following.is_element_node:
            yield following
        following = following.next


def is_followed_by_words(node: LexborNode) -> bool:
    following = node.next
    return following is not None and bool((following.text_content or "").strip())
