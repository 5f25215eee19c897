"""The command without the cost of starting Python."""

import logging
import shlex
import sys

import pytest

from silkline.cli import crawling
from silkline.cli.main import main
from support.command import OUTPUT, QUICK, Result, Silkline


class InProcess(Silkline):
    """The command, called in this process, for tests that run many short ones in turn."""

    def __init__(self, directory, capfd):
        super().__init__(directory)
        self._capfd = capfd

    def run(self, *arguments, exits=0):
        logger, modules = logging.getLogger("silkline"), set(sys.modules)
        level = logger.level
        self._capfd.readouterr()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "argv", ["silkline", *map(str, arguments)])
            # The command takes the process for its own, so what it changes is put back.
            patch.setattr(sys, "path", list(sys.path))
            patch.setattr(logger, "propagate", logger.propagate)
            patch.setattr(crawling, "tune", lambda *_, **__: None)
            try:
                status = main()
            except SystemExit as leaving:
                status = leaving.code
            finally:
                logger.setLevel(level)
                self._forget_spiders(set(sys.modules) - modules)
        result = Result(status, *self._capfd.readouterr())
        assert exits in (None, status), f"exited {status}, not {exits}:\n{result.stderr}"
        return result

    def crawl(self, *arguments, exits=0):
        return self.run("crawl", "-o", OUTPUT, *QUICK, *arguments, exits=exits)

    def refusal(self, *arguments):
        """What is said of wrong usage."""
        return self.run(*arguments, exits=2).stderr

    def type(self, line, exits=0):
        """Run a printed command, as a shell would read it."""
        program, *arguments = shlex.split(line)
        assert program == "silkline", line
        return self.run(*arguments, exits=exits)

    def _forget_spiders(self, names):
        for name in names:
            if str(vars(sys.modules[name]).get("__file__")).startswith(str(self.directory)):
                del sys.modules[name]
