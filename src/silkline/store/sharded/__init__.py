"""A crawl in Redis as a store made of stores, each of which has some of the hosts.

- `store.py` is the protocol, over all the shards, and `shard.py` is one of them.
- `layout.py` says which shards there are, and which of them has a host.
- `turns.py` makes a worker's turn of calls to some shards. `sorting.py` says which each part of the
  batch is for, and `quotas.py` which to ask for requests.
- `parcels.py` packs what a page gives for other shards, and `courier.py` carries it there.
- `survey.py` tells when all of them are at rest.
- `guests.py` keeps the pace of a host whose request is queued on another shard.
"""

from silkline.store.sharded.store import ShardedStore

__all__ = ["ShardedStore"]
