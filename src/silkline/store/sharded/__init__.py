"""A crawl in Redis as a store made of stores, each of which has some of the hosts.

layout.py    which shards there are, and which of them has a host
shard.py     one of them
sorting.py   which shard each part of a batch is for
parcels.py   what a page gives for other shards
courier.py   carries that there
turns.py     which shards a worker asks for requests
guests.py    keeps the pace of a host that another shard has
store.py     the protocol, over all of them
"""

from silkline.store.sharded.store import ShardedStore

__all__ = ["ShardedStore"]
