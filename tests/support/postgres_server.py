"""A real PostgreSQL on a free port, which can be killed and started again on its data."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote

import psycopg

from support.programs import require
from support.site import reserve_port
from support.waiting import wait_until

PASSWORD = "s3cr/t@p ss"


class PostgresServer:
    def __init__(self):
        # It will not run as root, and no other user can enter pytest's folders.
        self._user = "nobody" if os.geteuid() == 0 else None
        self._directory = Path(tempfile.mkdtemp(prefix="silkline-postgres-"))
        (password := self._directory / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._directory, self._user)
        self._reservation = reserve_port("127.0.0.1")
        self.port, data = self._reservation.getsockname()[1], self._directory / "data"
        self.url = f"postgresql://crawler:{quote(PASSWORD, safe='')}@127.0.0.1:{self.port}/postgres"
        made = require("initdb"), data, "-N", "-E", "UTF8", "--no-locale", "-U", "crawler"
        self._options = {"user": self._user, "cwd": self._directory, "stdout": subprocess.DEVNULL}
        subprocess.run([*made, "-A", "md5", f"--pwfile={password}"], check=True, **self._options)
        self._command = [require("postgres"), "-D", data, "-p", str(self.port), "-k", ""]
        self._command += ["-h", "127.0.0.1", "-c", "shared_buffers=32MB"]
        self.process = None
        self.start()

    def start(self):
        """Start it, unless it is running."""
        if not self.process or self.process.poll() is not None:
            self.process = subprocess.Popen(
                self._command, stderr=subprocess.DEVNULL, **self._options
            )
            wait_until(self._answers, "PostgreSQL to answer")

    def _answers(self):
        assert self.process.poll() is None, "PostgreSQL exited"
        try:
            return self.sql("SELECT 1")
        except psycopg.OperationalError:
            return False

    def sql(self, query):
        with psycopg.connect(self.url) as connection:
            cursor = connection.execute(query)
            return cursor.fetchall() if cursor.description else None

    def kill(self):
        """With no checkpoint, so that it has to recover."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def close(self):
        self.kill()
        self._reservation.close()
        shutil.rmtree(self._directory)


class Schema:
    """`url` is what `-o` takes for the table `pages` in it."""

    def __init__(self, server):
        self.server, self._name = server, f"test_{os.urandom(4).hex()}"
        server.sql(f"CREATE SCHEMA {self._name}")
        self.url = f"{server.url}?table={self._name}.pages"

    def sql(self, query):
        """`{s}` stands for the schema."""
        return self.server.sql(query.replace("{s}", self._name))

    def types(self):
        columns = "information_schema.columns WHERE table_schema = '{s}' AND table_name = 'pages'"
        return dict(self.sql(f"SELECT column_name, data_type FROM {columns}"))
