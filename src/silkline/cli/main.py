"""The entry point: parse, run one command, and turn errors into messages and exit statuses."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from silkline.cli import terminal
from silkline.cli.parser import parse
from silkline.errors import SilklineError, UsageError, shortage
from silkline.report import USAGE_EXIT_CODE, Ending


def main(arguments: Sequence[str] | None = None) -> int:
    options = None
    try:
        options = parse(sys.argv[1:] if arguments is None else arguments)
        status: int = getattr(_load(options.module), options.command)(options)
        sys.stdout.flush()
    except SilklineError as error:
        _complain(str(error), options)
        return USAGE_EXIT_CODE if isinstance(error, UsageError) else Ending.STOPPED.exit_code()
    except KeyboardInterrupt:
        return Ending.INTERRUPTED.exit_code(signal.SIGINT)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Exception as error:
        if not (why := shortage(error)):
            raise
        _complain(why, options)
        return Ending.STOPPED.exit_code()
    return status


def _load(module: str) -> ModuleType:
    """Only once it is needed: help and mistakes are answered before libcurl has been loaded."""
    was_enabled = gc.isenabled()
    gc.disable()  # importing makes many objects and no garbage
    try:
        return import_module(f"silkline.cli.{module}")
    finally:
        if was_enabled:
            gc.enable()


def _complain(message: str, options: object) -> None:
    if getattr(options, "log_format", None) == "json":
        import_module("silkline.cli.json_log").say("error", "error", message=terminal.safe(message))
    else:
        terminal.say(f"silkline: {message}")
