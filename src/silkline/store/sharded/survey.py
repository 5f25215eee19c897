"""What a look at every shard shows of the whole."""

from silkline.store.sharded.shard import Look


class Survey:
    """One look at each can show that a crawl is at rest, though they are not of one moment.

    A shard that was seen idle can have been woken since only by a sack that it had not received.
    Its sender had not sent that when it too was seen idle, so it was woken earlier, and so on.
    """

    def __init__(self, looks: list[Look]) -> None:
        self.looks = looks
        sent: dict[tuple[int, int], bytes] = {}
        received: dict[tuple[int, int], bytes] = {}
        for index, look in enumerate(looks):
            sent |= {(index, target): stamp for target, stamp in look.lanes.sent.items()}
            received |= {(source, index): stamp for source, stamp in look.lanes.received.items()}
        # The lanes whose ends differ, by source and target, each with the last stamp to arrive.
        self.uneven = {lane: received.get(lane, b"") for lane, _ in sent.items() ^ received.items()}
        self.is_busy = any(look.standing.is_busy for look in looks)
        has_parcels = any(look.standing.posted_at for look in looks)
        self.is_at_rest = not (self.is_busy or has_parcels or self.uneven)
        self.requests = sum(look.standing.requests for look in looks)
        self.posts_of_the_first = looks[0].standing.posts
