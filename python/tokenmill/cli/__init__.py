"""The `tokenmill` command. Start-up time counts, so heavy imports wait until they are needed."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence

from tokenmill import Error, UsageError
from tokenmill.cli import inspect, prepare
from tokenmill.cli.text import printable

FAILED = 1
WRONG_USAGE = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    gc.freeze()  # Or Python goes through all that was imported again as it exits.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = _parse(sys.argv[1:] if argv is None else argv)
        arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)
    except BrokenPipeError:
        # The reader has seen enough. Keep Python from flushing into the pipe again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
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
    for name, module in {"prepare": prepare, "inspect": inspect}.items():
        command = commands.add_parser(
            name,
            help=module.__doc__,
            description=module.__doc__,
            allow_abbrev=False,
            formatter_class=_formatter,
        )
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print the result as JSON")
        command.set_defaults(run=module.run)
    if argv and argv[0] in commands.choices:
        # Unlike parse_args, this lets flags stand between the inputs.
        return commands.choices[argv[0]].parse_intermixed_args(argv[1:])
    return parser.parse_args(argv)


def _formatter(prog: str) -> argparse.HelpFormatter:
    """Given no width, argparse imports shutil to find one, even when it prints nothing."""
    columns = os.get_terminal_size().columns if os.isatty(1) else 0
    return argparse.HelpFormatter(prog, width=(columns or 80) - 2)


def _fail(message: str, status: int) -> int:
    print(f"tokenmill: {printable(message)}", file=sys.stderr)
    return status
