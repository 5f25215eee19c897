"""Real Redis servers that stand in for each other: under Sentinel, and as a Cluster."""

import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from redis.backoff import ConstantBackoff
from redis.crc import key_slot
from redis.retry import Retry

from support.redis_server import RedisServer
from support.site import reserve_port
from support.waiting import wait_until

# Long enough that a busy machine is not taken for a dead server.
_DEAD_AFTER_MS = "1500"
_SLOTS = 16384


def _role(server):
    return server.client.info("replication")


class _Group:
    """`options` are words for each server's command line."""

    def __init__(self, folder, options, program, client):
        self.servers = []
        self._folder, self._options, self._program, self._client = folder, options, program, client
        self._stack = ExitStack()

    def _start(self, *options, **more):
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        options = *self._options, "--repl-diskless-sync-delay", "0", *options
        server = RedisServer(folder, *options, program=self._program, client=self._client, **more)
        server.client.set_retry(Retry(ConstantBackoff(0.05), 100))  # a failover hangs up on clients
        return self._stack.enter_context(closing(server))

    def _alive(self):
        return [server for server in self.servers if server.process.poll() is None]

    def replica_of(self, primary):
        others = (server for server in self._alive() if server is not primary)
        return next((s for s in others if _role(s).get("master_port") == primary.port), None)

    def await_replica(self, primary):
        """Until it has all that the primary has now."""
        replica = wait_until(lambda: self.replica_of(primary), "a replica")
        wait_until(lambda: _role(replica)["master_link_status"] == "up", "a replica to connect")
        written = _role(primary)["master_repl_offset"]
        wait_until(lambda: _role(replica)["slave_repl_offset"] >= written, "a replica to catch up")
        return replica

    def cut_off_replica(self, primary):
        """From now on it falls behind, and can still be promoted."""
        replica = self.await_replica(primary)
        self._login = replica.client.config_get("masteruser", "masterauth")
        replica.client.config_set("masteruser", "nobody", "masterauth", "wrong")
        replica.client.client_kill_filter(_type="master")
        return replica

    def mend(self, replica):
        replica.client.config_set(*(word for pair in self._login.items() for word in pair))

    def fail_over(self, primary):
        """Kill a primary for good. Returns the replica once that has taken its place."""
        replica = self.replica_of(primary)
        primary.kill()
        wait_until(lambda: _role(replica)["role"] == "master", "the replica to be promoted")
        self._await_agreement(replica)
        return replica

    def close(self):
        self._stack.close()


class Watched(_Group):
    """A primary, its replica and some sentinels."""

    def __init__(self, folder, *options, sentinels=1, watching=(), program=None, client=None):
        """`watching` has more lines for each sentinel's file, and `client` is as for a server."""
        super().__init__(folder, options, program, client)
        first = self._start()
        self.servers = [first, self._start("--replicaof", "127.0.0.1", str(first.port))]
        self.await_replica(first)
        lines = [
            f"sentinel monitor shop 127.0.0.1 {first.port} {sentinels // 2 + 1}",
            f"sentinel down-after-milliseconds shop {_DEAD_AFTER_MS}",
            "sentinel failover-timeout shop 2000",
            *watching,
        ]
        self.sentinels = [self._start("--sentinel", file=lines) for _ in range(sentinels)]
        self.nodes = ",".join(f"127.0.0.1:{each.port}" for each in self.sentinels)
        self.url = f"redis+sentinel://{self.nodes}/shop/0"
        for each in self.sentinels:
            wait_until(lambda each=each: self._is_ready(each), "the sentinels to meet")

    def _is_ready(self, sentinel):
        told = sentinel.client.sentinel_master("shop")
        return (told["num-slaves"], told["num-other-sentinels"]) == (1, len(self.sentinels) - 1)

    def primary_of(self, key=None):
        _, port = self.sentinels[-1].client.sentinel_get_master_addr_by_name(
            "shop", return_responses=True
        )
        return next(server for server in self.servers if server.port == port)

    def primaries(self):
        return [self.primary_of()]

    def _await_agreement(self, primary):
        wait_until(lambda: self.primary_of() is primary, "Sentinel to name the new primary")

    def revive(self, server, primary):
        server.start("--replicaof", "127.0.0.1", str(primary.port))
        self.await_replica(primary)


class Cluster(_Group):
    """Primaries with equal shares of the slots, and perhaps a replica for each."""

    def __init__(self, folder, *options, primaries=3, replicas=True, program=None, client=None):
        super().__init__(folder, options, program, client)
        buses = [self._node() for _ in range(primaries * (1 + replicas))]
        self.url = self.servers[0].url
        for at, server in enumerate(self.servers):
            if at < primaries:
                share = _SLOTS * at // primaries, _SLOTS * (at + 1) // primaries - 1
                _cluster(server, "ADDSLOTSRANGE", *share)
                _cluster(server, "SET-CONFIG-EPOCH", at + 1)
        for at, server in enumerate(self.servers):
            for other, bus in zip(self.servers[:at], buses, strict=False):
                _cluster(server, "MEET", "127.0.0.1", other.port, bus)
        for primary, replica in zip(self.servers, self.servers[primaries:], strict=False):
            wait_until(lambda p=primary, r=replica: _id(p) in _cluster(r, "NODES"), "nodes to meet")
            _cluster(replica, "REPLICATE", _id(primary))
        for primary in self.servers[: primaries * replicas]:
            self.await_replica(primary)
        self._await_all(lambda nodes: nodes.count(b"slave") == primaries * replicas)

    def _node(self):
        bus = self._stack.enter_context(reserve_port("127.0.0.1")).getsockname()[1]
        options = "--cluster-enabled", "yes", "--cluster-port", str(bus)
        timeouts = (
            "--cluster-node-timeout",
            _DEAD_AFTER_MS,
            "--cluster-replica-validity-factor",
            "0",
        )
        self.servers.append(self._start(*options, *timeouts))
        return bus

    def _await_all(self, condition):
        def agrees(server):
            return b"cluster_state:ok" in _cluster(server, "INFO") and condition(
                _cluster(server, "NODES")
            )

        wait_until(lambda: all(map(agrees, self._alive())), "the Cluster to agree")

    def _await_agreement(self, primary):
        self._await_all(lambda nodes: b"master" in _row(nodes, primary)[2])

    def revive(self, server, primary):
        server.start()
        self.await_replica(primary)
        self._await_all(lambda nodes: _row(nodes, server)[2].endswith(b"slave"))

    def primaries(self):
        return [server for server in self._alive() if _role(server)["role"] == "master"]

    def primary_of(self, key):
        slot = key_slot(key.encode())
        ranges = _cluster(self._alive()[0], "SLOTS")
        port = next(each[2][1] for each in ranges if each[0] <= slot <= each[1])
        return next(server for server in self.servers if server.port == port)

    def move(self, key, seconds=0.0):
        """Move a key's slot to another primary, and leave it half moved for a while."""
        slot, source = key_slot(key.encode()), self.primary_of(key)
        others = [server for server in self.primaries() if server is not source]
        target = others[slot % len(others)]
        _cluster(target, "SETSLOT", slot, "IMPORTING", _id(source))
        _cluster(source, "SETSLOT", slot, "MIGRATING", _id(target))
        count = _cluster(source, "COUNTKEYSINSLOT", slot) // 2 + 1
        while keys := _cluster(source, "GETKEYSINSLOT", slot, count):
            source.client.migrate("127.0.0.1", target.port, keys, 0, 10_000)
            time.sleep(seconds)
            seconds = 0.0
        for server in target, source:
            _cluster(server, "SETSLOT", slot, "NODE", _id(target))
        wait_until(lambda: self.primary_of(key) is target, "the slot to have moved")
        return target

    def tags(self):
        """The hash tags of every crawl's shards."""
        keys = (key for each in self.primaries() for key in each.client.keys("silkline:{*}:crawl"))
        return sorted(key.decode().partition("{")[2].partition("}")[0] for key in keys)


def _cluster(server, *command):
    """The reply as it came."""
    reply = server.client.execute_command("cluster", *command, NEVER_DECODE=True)
    return reply.encode() if isinstance(reply, str) else reply


def _id(server):
    return _cluster(server, "MYID")


def _row(nodes, server):
    return next(line.split() for line in nodes.splitlines() if b":%d@" % server.port in line)
