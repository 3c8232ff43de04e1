"""Shared command-line support: argument parsing, one-line errors, exit statuses and progress bars."""

from __future__ import annotations

import argparse
import errno
import functools
import io
import os
import stat
import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NoReturn, Protocol

from .errors import InputError, UserFacingError

if TYPE_CHECKING:
    from rich.progress import Progress

INTERRUPTED = 130
IN_COMMAND = ContextVar("in_command", default=False)  # true inside a command, false in a Python call
# Training settings that select one of several names, and are validated after parsing instead of by `choices`.
_TEXT_SETTINGS = frozenset({"engine", "model", "optimizer", "preset", "schedule", "split"})


class Main(Protocol):
    def __call__(self, argv: Sequence[str] | None = None) -> int: ...


class _StoreAction(argparse.Action):
    """Replaces argparse's `store` action, which keeps only the last occurrence of a flag."""

    _namespace: argparse.Namespace | None = None  # of the previous occurrence; each parse has a new namespace

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        if option_string and namespace is self._namespace:
            previous = getattr(namespace, self.dest)
            if self.nargs in ("+", "*"):
                values = [*previous, *values]
            elif values != previous and not self._is_setting():
                parser.error(f"{option_string} takes one value, but was given both {previous!r} and {values!r}")
        self._namespace = namespace
        setattr(namespace, self.dest, values)

    def _is_setting(self) -> bool:
        if self.type is str:
            return self.dest in _TEXT_SETTINGS or self.choices is not None
        return self.type is not None or self.choices is not None


class CommandParser(argparse.ArgumentParser):
    """An argument parser whose usage errors are one line, like every other bad input.

    A repeated flag that takes a list accumulates. For a setting (a number, or one of several names), the last value
    overrides, so that a script can append to its default flags. Any other flag, such as a path, rejects a second value.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for action_name in (None, "store"):
            self.register("action", action_name, _StoreAction)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see --help)")


def format_flag(name: str) -> str:
    """Return the flag for the parameter `name`: `--num-hidden` for `num_hidden`."""
    return "--" + name.replace("_", "-")


def format_argument(name: str, value: object = None) -> str:
    """Format `name` and `value` for a message: `--num-hidden 8` in a command, and `num_hidden=8` in Python."""
    if IN_COMMAND.get():
        return format_flag(name) if value is None or value is True else f"{format_flag(name)} {value}"
    return name if value is None else f"{name}={value!r}"


def make_command(body: Callable[[Sequence[str] | None], int | None]) -> Main:
    """Wrap `body(argv)` as a `main(argv)` that returns an exit status, and reports user errors without a traceback."""

    @functools.wraps(body)
    def main(argv: Sequence[str] | None = None) -> int:
        if isinstance(sys.stdout, io.TextIOWrapper):  # results quote the input, which may not be encodable
            sys.stdout.reconfigure(errors="backslashreplace")
        token = IN_COMMAND.set(True)
        try:
            status = body(argv) or 0
            sys.stdout.flush()
            return status
        except UserFacingError as error:
            return _report_error(str(error), error.exit_status)
        except OSError as error:
            if _is_closed_pipe(error):  # the reader, such as `head`, has exited
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                return 0
            return _report_error(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
        except KeyboardInterrupt as interrupt:
            print(str(interrupt) or "Interrupted.", file=sys.stderr)
            return INTERRUPTED
        finally:
            IN_COMMAND.reset(token)

    return main


def _is_closed_pipe(error: OSError) -> bool:
    """Windows reports a write to a closed pipe as EINVAL, with no file name."""
    if sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None:
        return stat.S_ISFIFO(os.fstat(1).st_mode)
    return isinstance(error, BrokenPipeError)


def _report_error(message: str, status: int) -> int:
    print("error:", " ".join(message.splitlines()), file=sys.stderr)
    return status


def create_progress_bar(*, visible: bool = True) -> Progress:
    """Return a progress display on standard error. It is shown only if `visible` and on a terminal."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    return Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not (visible and console.is_terminal),
    )
