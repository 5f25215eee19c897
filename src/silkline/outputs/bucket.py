"""A place in object storage, such as `s3://bucket/folder`, through obstore."""

import configparser
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache, cached_property
from pathlib import Path
from typing import IO, Any, NamedTuple
from urllib.parse import parse_qsl

import msgspec
from obstore import exceptions
from obstore.store import S3Store

from silkline.errors import OutputError, OutputUnreachableError, UsageError
from silkline.outputs import files

ITEMS = "items"  # in an object's metadata, how many it holds
_OPTIONS = ("endpoint", "region")
_KEYS = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")
_OTHER_SOURCES = ("AWS_WEB_IDENTITY", "AWS_CONTAINER_CREDENTIALS")
_REFUSAL = re.compile(r"\b40[013] |NoSuchBucket|InvalidAccessKeyId|without LOCATION")
_PASSING = re.compile(r"\b(5\d\d|429|408) [A-Z]|(?i:error sending|timed out|connect|response body)")
_ERRORS = {each.__name__: each for each in (OutputError, OutputUnreachableError, UsageError)}
_first_pid = cache(os.getpid)  # of the first process to use obstore, which hangs in its forks


class Stored(NamedTuple):
    """An object, without its bytes."""

    size: int
    metadata: dict[str, str]


class Bucket:
    """Methods block, and raise `OutputError` or `UsageError`. Keys start from the bucket's top.

    Each waits up to `patience` seconds for a server that is down.
    """

    def __init__(self, url: str, patience: float = 0.0) -> None:
        self.url, _, query = url.partition("?")
        self._name, _, self.key = self.url.partition("://")[2].partition("/")
        self._options = dict(parse_qsl(query))
        if not re.fullmatch(r"[\w.-]+", self._name) or self._options.keys() - _OPTIONS:
            raise UsageError(
                "an S3 URL is s3://BUCKET/KEY, perhaps with ?endpoint=URL&region=NAME;"
                " its credentials come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            )
        self._given, self._patience = url, patience

    @cached_property
    def _store(self) -> S3Store:
        if _first_pid() != os.getpid():
            raise ValueError(
                "this program has used S3 already, so its workers cannot; use one worker"
            )
        config: Any = _from_the_machine() | self._options
        if not re.fullmatch(r"https?://[\w.:/\[\]-]+", config.get("endpoint", "https://any")):
            raise ValueError("its endpoint (AWS_ENDPOINT_URL) is not an http:// or https:// URL")
        is_plain = config.get("endpoint", "").startswith("http://")
        return S3Store(
            self._name,
            config=config,
            client_options={"allow_http": is_plain, "timeout": timedelta(minutes=5)},
            retry_config={
                "max_retries": 1000 if self._patience else 1,
                "retry_timeout": timedelta(seconds=self._patience or 5),
                "backoff": {"max_backoff": timedelta(seconds=2)},
            },
        )

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.BaseError, FileNotFoundError, ValueError) as error:
            said = str(error).partition("\nDebug source")[0]
            code = re.search(r"<Code>(\w+)</Code>(?:\s*<Message>([^<]*))?", said)
            why = ": ".join(filter(None, code.groups())) if code else " ".join(said.split())[:300]
            if _REFUSAL.search(said) or isinstance(error, ValueError):
                raise UsageError(f"cannot write to {self.url}: {why}") from None
            if _PASSING.search(said):
                why = why if code else said.rpartition(" - ")[2].strip()[:200]
                raise OutputUnreachableError(f"{self.url} is out of reach ({why})") from None
            raise OutputError(f"cannot write to {self.url}: {why}") from None

    def find(self, key: str) -> Stored | None:
        with self._errors():
            try:
                found = self._store.get(key, options={"head": True})
            except FileNotFoundError:
                return None
            return Stored(found.meta["size"], dict(found.attributes))

    def count_items(self, key: str) -> int:
        """For an object that something else has written."""
        with self._errors(), tempfile.NamedTemporaryFile(suffix=Path(key).suffix) as file:
            file.writelines(self._store.get(key).stream())
            file.flush()
            return files.items_in(Path(file.name))

    def keys(self, folder: str) -> list[str]:
        with self._errors():
            return [each["path"] for each in self._store.list(folder).collect()]

    def read(self, key: str, length: int | None = None) -> bytes:
        with self._errors():
            if length is None:
                return bytes(self._store.get(key).bytes())
            return bytes(self._store.get_range(key, start=0, length=length))

    def put(self, key: str, data: bytes | Path | IO[bytes], **metadata: str) -> None:
        """The object appears whole, or not at all."""
        with self._errors():
            self._store.put(key, data, attributes=metadata, max_concurrency=2)

    def delete(self, keys: list[str]) -> None:
        with self._errors():
            self._store.delete(keys)

    def vet(self, folder: str, key: str = "", count: bool = False) -> Stored | None:
        """Try writing in a folder, and look for an object. With `count`, its metadata has `ITEMS`.

        It is done by another process, as obstore hangs in a worker that is forked after its use.
        """
        asked = msgspec.json.encode([self._given, self._patience, folder, key, count])
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-P", "-m", __name__]
        done = subprocess.run(
            command, input=asked, capture_output=True, env=environment, check=False
        )
        if done.returncode:
            raise OutputError(f"cannot write to {self.url}: {done.stderr.decode()[-300:].strip()}")
        error, said = msgspec.json.decode(done.stdout)
        if error:
            raise _ERRORS[error](said)
        return Stored(*said) if said else None


def _vet_for_another_process() -> None:
    url, patience, folder, key, count = msgspec.json.decode(sys.stdin.buffer.read())
    bucket, trial = Bucket(url, patience), f"{folder}/.silkline-{os.urandom(4).hex()}".lstrip("/")
    answer: tuple[str, Any]
    try:
        bucket.put(trial, b"")
        bucket.delete([trial])
        found = bucket.find(key) if key else None
        if found and count and ITEMS not in found.metadata:
            found.metadata[ITEMS] = str(bucket.count_items(key))
        answer = "", found
    except (OutputError, UsageError) as error:
        answer = type(error).__name__, str(error)
    sys.stdout.buffer.write(msgspec.json.encode(answer))


def _from_the_machine() -> dict[str, str]:
    """What the AWS command would use. obstore reads the environment itself, but no profile."""
    environment, profile = os.environ, _profile()
    found = {
        "endpoint": environment.get("AWS_ENDPOINT_URL_S3")
        or environment.get("AWS_ENDPOINT_URL")
        or environment.get("AWS_ENDPOINT")
        or profile.get("endpoint_url"),
        "region": environment.get("AWS_REGION")
        or environment.get("AWS_DEFAULT_REGION")
        or profile.get("region"),
    }
    if environment.get("AWS_ACCESS_KEY_ID"):
        found |= {name: environment.get(name.upper()) for name in _KEYS}
    else:
        found |= {name: profile.get(name) for name in _KEYS}
        has_a_role = any(name.startswith(_OTHER_SOURCES) for name in environment)
        may_ask = environment.get("AWS_EC2_METADATA_DISABLED", "").lower() != "true"
        if not (found[_KEYS[0]] or has_a_role or may_ask):
            raise ValueError("there are no credentials; set AWS_ACCESS_KEY_ID and its secret key")
    # A file of variables with Windows line endings leaves a CR on each value.
    return {name: value.strip() for name, value in found.items() if value}


def _profile() -> dict[str, str]:
    name, found = os.environ.get("AWS_PROFILE", "default"), dict[str, str]()
    for variable, file in (
        ("AWS_CONFIG_FILE", "config"),
        ("AWS_SHARED_CREDENTIALS_FILE", "credentials"),
    ):
        path = os.environ.get(variable) or os.path.expanduser(f"~/.aws/{file}")  # noqa: PTH111
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read(path, encoding="utf-8-sig")
        except configparser.Error:  # its message would quote a line
            raise ValueError(f"{path} cannot be read as a file of AWS profiles") from None
        for section in {name, f"profile {name}"}.intersection(parser.sections()):
            found |= parser[section]
    return found


if __name__ == "__main__":
    _vet_for_another_process()
