"""A real S3 server, SeaweedFS, which checks signatures and can be killed and started again."""

import json
import os
import subprocess
from contextlib import suppress
from datetime import timedelta

from obstore.exceptions import BaseError
from obstore.store import S3Store

from support.programs import require
from support.site import reserve_port
from support.waiting import wait_until

BUCKET, KEY, SECRET = "crawls", "crawler", "s3-s3cret"


class S3Server:
    def __init__(self, directory):
        ports = [
            f"{part}.port{end}"
            for part in ("master", "volume", "filer", "s3")
            for end in ("", ".grpc")
        ]
        self._reservations = {name: reserve_port("127.0.0.1") for name in ports}
        numbers = {name: each.getsockname()[1] for name, each in self._reservations.items()}
        user = {"name": KEY, "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
        users = {"identities": [user | {"actions": ["Admin", "Read", "Write", "List"]}]}
        (directory / "users.json").write_text(json.dumps(users))
        self._directory = directory
        self._command = [require("weed"), "server", "-s3", "-dir=.", "-s3.config=users.json"]
        self._command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.port.iceberg=0"]
        self._command += [
            "-master.telemetry=false",
            "-master.raftHashicorp",
            "-master.electionTimeout=50ms",
        ]
        self._command += [
            "-master.heartbeatInterval=20ms",
            "-master.volumeSizeLimitMB=256",
            "-volume.max=50",
        ]
        self._command += [
            "-volume.minFreeSpace=1MiB",
            *(f"-{name}={n}" for name, n in numbers.items()),
        ]
        self._command += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
        endpoint = f"http://127.0.0.1:{numbers['s3.port']}"
        self.environment = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}
        self.environment["AWS_ENDPOINT_URL"] = endpoint
        self.client = S3Store(
            BUCKET,
            config={"endpoint": endpoint, "access_key_id": KEY, "secret_access_key": SECRET},
            client_options={"allow_http": True},
            retry_config={"max_retries": 0, "retry_timeout": timedelta(seconds=1)},
        )
        self.process = None
        self.start()

    def start(self):
        """Start it, unless it is running."""
        if self.process and self.process.poll() is None:
            return
        with (self._directory / "log").open("w") as log:
            self.process = subprocess.Popen(
                self._command, cwd=self._directory, stdout=log, stderr=log
            )
        wait_until(self._works, "SeaweedFS to take an object")

    def _works(self):
        assert self.process.poll() is None, (self._directory / "log").read_text()[-3000:]
        with suppress(BaseError, FileNotFoundError):
            return self.client.put("ready", b"yes")  # which also makes the bucket

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.kill()
        for each in self._reservations.values():
            each.close()


class Prefix:
    def __init__(self, server):
        self.server, self._name = server, os.urandom(4).hex()

    def url(self, key):
        return f"s3://{BUCKET}/{self._name}/{key}"

    def names(self):
        found = self.server.client.list(self._name).collect()
        return sorted(each["path"].partition("/")[2] for each in found)

    def read(self, key):
        return bytes(self.server.client.get(f"{self._name}/{key}").bytes())

    def write(self, key, data):
        self.server.client.put(f"{self._name}/{key}", data)
