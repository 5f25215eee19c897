"""A real `mongod` on a free port, which can be killed and started again on its data."""

import os
import socket
import subprocess

import pymongo

from support.command import paths_of
from support.programs import require
from support.site import reserve_port
from support.waiting import wait_until


class MongoServer:
    def __init__(self, directory):
        program = require("mongod")
        self._reservation = reserve_port("127.0.0.1")
        self.port = self._reservation.getsockname()[1]
        self._log = directory / "mongod.log"
        self._command = [program, "--bind_ip", "127.0.0.1", "--port", str(self.port)]
        self._command += ["--nounixsocket", "--dbpath", str(directory)]
        self._command += ["--wiredTigerCacheSizeGB", "0.25"]
        self._command += ["--setParameter", "diagnosticDataCollectionEnabled=false"]
        self._command += ["--setParameter", "enableTestCommands=1"]  # for `fail_point`
        self.process = None
        self.start()

    def start(self):
        """Start it, unless it is running. Each start makes a new `client`."""
        if self.process and self.process.poll() is None:
            return
        with self._log.open("w") as log:
            # Beside busy processes of its own session, it writes only 30 documents a second.
            # Linux shares the processor out between sessions first.
            self.process = subprocess.Popen(
                self._command, stdout=log, stderr=log, start_new_session=True
            )
        wait_until(self._listens, "MongoDB to listen")
        self.client = pymongo.MongoClient("127.0.0.1", self.port)

    def _listens(self):
        assert self.process.poll() is None, f"mongod exited:\n{self._log.read_text()[-3000:]}"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def fail_point(self, name, mode, **data):
        """Switch on one of the faults that MongoDB provides for testing its clients."""
        self.client.admin.command("configureFailPoint", name, mode=mode, data=data)

    def kill(self):
        self.client.close()
        self.process.kill()
        self.process.wait()

    def close(self):
        self.kill()
        self._reservation.close()


class Collection:
    """A test's own collection, in a database of its own. `url` is what `-o` takes."""

    def __init__(self, server):
        self.server = server
        self._database = f"test_{os.urandom(4).hex()}"
        self.url = f"mongodb://127.0.0.1:{server.port}/{self._database}?collection=pages"

    @property
    def driver(self):
        return self.server.client[self._database]["pages"]

    def documents(self):
        return list(self.driver.find())

    def count(self):
        return self.driver.count_documents({})

    def paths(self):
        return paths_of(self.documents())
