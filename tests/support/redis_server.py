"""A real `redis-server` on a free port, which can be killed and started again on its data."""

import socket
import subprocess

import redis

from support.programs import require
from support.site import reserve_port
from support.waiting import wait_until


class RedisServer:
    def __init__(self, directory, *options):
        """`options` are words of its command line, which may override the defaults."""
        self._reservation = reserve_port("127.0.0.1")
        self.port = self._reservation.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)
        self._command = [require("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port)]
        self._command += ["--dir", str(directory), "--save", "", "--appendonly", "yes"]
        self._command += [option.format(port=self.port) for option in options]
        self.start()

    def start(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        wait_until(self._listens, "Redis to listen")

    def _listens(self):
        assert self.process.poll() is None, "redis-server exited"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.client.close()
        self.kill()
        self._reservation.close()
