"""Run `python -m silkline` as a user would, in a directory of its own."""

import io
import json
import os
import subprocess
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass
from urllib.parse import urlsplit

from silkline.cli.main import main
from support.waiting import PATIENCE

OUTPUT = "pages.jsonl"
QUICK = ("--delay", "0", "--backoff", "0.05")

_INHERITED_BY_MISTAKE = {"SSL_CERT_FILE", "SSL_CERT_DIR", "FORCE_COLOR", "NO_COLOR"}


def json_lines(text):
    """Parse JSON Lines strictly: a torn or empty line is an error."""
    *lines, rest = text.split("\n")
    assert not rest, f"the last line is torn: {rest[-200:]!r}"
    return [json.loads(line) for line in lines]


def paths_of(records):
    """The path and query of each record's `url`, sorted, with repeats."""
    urls = (urlsplit(record["url"]) for record in records)
    return sorted(url.path + (f"?{url.query}" if url.query else "") for url in urls)


@dataclass(frozen=True)
class Result:
    exit_status: int
    stdout: str
    stderr: str


class Running:
    """A command that has been started. `process` is its `Popen`."""

    def __init__(self, command, **options):
        # Files, since a pipe that nobody reads would fill and stall the command.
        self._streams = {name: tempfile.TemporaryFile() for name in ("stdout", "stderr")}  # noqa: SIM115
        self.process = subprocess.Popen(
            command, **{"stdin": subprocess.DEVNULL, **self._streams, **options}
        )

    @property
    def stderr(self):
        """What it has written to standard error so far."""
        return self._read("stderr")

    def wait(self, exits=0, timeout=PATIENCE):
        """Wait for the end and check the exit status, unless `exits` is None."""
        try:
            status = self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"still running after {timeout:g} s:\n{self.stderr}") from None
        assert exits in (None, status), f"exited {status}, not {exits}:\n{self.stderr}"
        return Result(status, self._read("stdout"), self.stderr)

    def signal(self, number):
        assert self.process.poll() is None, f"ended before the signal:\n{self.stderr}"
        self.process.send_signal(number)

    def kill(self):
        """`kill -9` a command that must still be running."""
        self.signal(9)
        self.process.wait()

    def close(self):
        with self.process:
            self.process.kill()
        for stream in self._streams.values():
            stream.close()

    def _read(self, name):
        # The command shares this file's offset, so read without moving it.
        descriptor = self._streams[name].fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")


class Silkline:
    """The command, run in `directory` with the variables in `environment`."""

    def __init__(self, directory):
        self.directory = directory
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.lower().endswith("_proxy") and name not in _INHERITED_BY_MISTAKE
        }
        self._started = []

    def start(self, *arguments, **options):
        """Start the command with exactly these arguments. `options` go to `Popen`."""
        command = [sys.executable, "-m", "silkline", *map(str, arguments)]
        running = Running(command, cwd=self.directory, env=self.environment, **options)
        self._started.append(running)
        return running

    def run(self, *arguments, exits=0, **options):
        """Run the command to its end and check its exit status."""
        return self.start(*arguments, **options).wait(exits)

    def start_crawl(self, *arguments, **options):
        """Start `crawl` into pages.jsonl, with short waits unless `arguments` set others."""
        return self.start("crawl", "-o", OUTPUT, *QUICK, *arguments, **options)

    def crawl(self, *arguments, exits=0, **options):
        return self.start_crawl(*arguments, **options).wait(exits)

    def items(self, name=OUTPUT):
        return json_lines((self.directory / name).read_text(encoding="utf-8"))

    def paths(self, name=OUTPUT):
        """The paths of the pages in an output, sorted, with repeats."""
        return paths_of(self.items(name))

    def status(self, *arguments):
        return json.loads(self._ask("status", *arguments))

    def failures(self, *arguments):
        return json_lines(self._ask("failures", *arguments))

    def skipped(self, *arguments):
        return self.failures("--skipped", *arguments)

    def _ask(self, *arguments):
        """The JSON of a command that only reads, which needs no process of its own."""
        with chdir(self.directory), redirect_stdout(io.StringIO()) as printed:
            assert main([*map(str, arguments), "--json"]) == 0
        return printed.getvalue()

    def close(self):
        for running in self._started:
            running.close()
