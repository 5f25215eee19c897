"""A real `redis-server` on a free port, which can be killed and started again on its data."""

import contextlib
import os
import socket
import subprocess
import threading

import redis

from support.programs import require
from support.site import reserve_port
from support.waiting import wait_until

PROGRAM = os.environ.get("SILKLINE_TEST_REDIS", "redis-server")


class RedisServer:
    def __init__(self, directory, *options, program=None, file=(), client=None):
        """`options` are words of its command line, which may override the defaults.

        `file` has the lines of a configuration file, and `client` is a URL with `{port}` in it.
        """
        self._directory = directory
        self._reservation = reserve_port("127.0.0.1")
        self.port = self._reservation.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(client.format(port=self.port) if client else self.url)
        self._command = [require(program or PROGRAM)]
        if file:
            (directory / "redis.conf").write_text("\n".join([*file, ""]))
            self._command.append(str(directory / "redis.conf"))
        self._command += ["--bind", "127.0.0.1", "--port", str(self.port)]
        self._command += ["--dir", str(directory), "--save", "", "--appendonly", "yes"]
        # Under `everysec` a busy disk makes Redis put writes off, and a kill would lose them.
        self._command += ["--appendfsync", "no"]
        self._command += ["--auto-aof-rewrite-percentage", "0"]  # it would void each `moment`
        self._command += [option.format(port=self.port) for option in options]
        self.start()

    def start(self, *options):
        self.process = subprocess.Popen([*self._command, *options], stdout=subprocess.DEVNULL)
        wait_until(self._listens, "Redis to listen")

    def _listens(self):
        assert self.process.poll() is None, "redis-server exited"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    def moment(self):
        """A point in the server's writes, for `power_cut`."""
        return self._log().stat().st_size

    def power_cut(self, moment):
        """Kill the server, and start it without what it wrote after `moment`."""
        self.kill()
        self.forget(moment)
        self.start()

    def forget(self, moment):
        """Take from a server that is down whatever it wrote after `moment`."""
        os.truncate(self._log(), min(moment, self.moment()))

    def _log(self):
        (log,) = self._directory.glob("appendonlydir/*.incr.aof")
        return log

    def close(self):
        self.client.close()
        self.kill()
        self._reservation.close()


class Relay:
    """Passes traffic to a server. Set `drops`, and it hangs up in place of the next reply."""

    def __init__(self, server):
        self.drops = False
        self._port = server.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}/0"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", self._port))
                for ends in (client, server, False), (server, client, True):
                    threading.Thread(target=self._pass, args=ends, daemon=True).start()

    def _pass(self, source, target, replies):
        with source, contextlib.suppress(OSError):
            while data := source.recv(65536):
                if replies and self.drops and not data.startswith(b"-NOSCRIPT"):
                    self.drops = False
                    break
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
