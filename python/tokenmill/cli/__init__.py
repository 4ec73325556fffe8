"""The `tokenmill` command. Start-up time counts, so heavy imports wait until they are needed."""

from __future__ import annotations

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence

from tokenmill import Error, UsageError
from tokenmill.cli import bench, convert, evaluate, inspect, prepare, report, train, verify
from tokenmill.cli.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TextIO

FAILED = 1
WRONG_USAGE = 2
INTERRUPTED = 130


class _Messages:
    """Standard error that can't fail: a run is not lost because nobody reads its warnings."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream or io.StringIO()

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            _discard_output(self._stream.fileno())
        return len(text)

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)


def _discard_output(descriptor: int) -> None:
    """Keeps Python from flushing into a broken pipe again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def main(argv: Sequence[str] | None = None) -> int:
    gc.freeze()  # Or Python goes through all that was imported again as it exits.
    sys.stdout = sys.stdout or io.StringIO()  # It is None if the shell closed it.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.stderr = _Messages(sys.stderr)
    try:
        arguments = _parse(sys.argv[1:] if argv is None else argv)
        arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)
    except BrokenPipeError:
        _discard_output(sys.stdout.fileno())  # The work is done, and the reader has seen enough.
    except MemoryError:
        return _fail("error: out of memory; try fewer --workers", FAILED)
    except (Error, OSError) as error:
        return _fail(f"error: {error}", WRONG_USAGE if isinstance(error, UsageError) else FAILED)
    return 0


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tokenmill",
        description="From raw text to LLM training tokens.",
        allow_abbrev=False,
        formatter_class=_formatter,
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in {
        "prepare": prepare,
        "inspect": inspect,
        "report": report,
        "verify": verify,
        "bench": bench,
        "convert": convert,
        "train": train,
        "eval": evaluate,
    }.items():
        command = commands.add_parser(
            name,
            help=module.__doc__,
            description=module.__doc__,
            allow_abbrev=False,
            formatter_class=_formatter,
        )
        if name in argv[:1]:  # The other commands' flags would only slow the start.
            module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print the result as JSON")
        command.set_defaults(run=module.run)
    if argv and argv[0] in commands.choices and argv[0] != "bench":
        # Unlike parse_args, this lets flags stand between the inputs. It takes no subcommands.
        return commands.choices[argv[0]].parse_intermixed_args(argv[1:])
    return parser.parse_args(argv)


def _formatter(prog: str) -> argparse.HelpFormatter:
    """Given no width, argparse imports shutil to find one, even when it prints nothing."""
    columns = os.get_terminal_size().columns if os.isatty(1) else 0
    return argparse.HelpFormatter(prog, width=(columns or 80) - 2)


def _fail(message: str, status: int) -> int:
    print(f"tokenmill: {printable(message)}", file=sys.stderr)
    return status
